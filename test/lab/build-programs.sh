#!/usr/bin/env bash
# Builds the Go programs that no package registry ships as binaries.
set -euo pipefail
source "$(dirname "$0")/settings.sh"
export CGO_ENABLED=0
mkdir -p "$LAB_BIN"

# Each program gets a module of its own, so that it keeps the dependencies it was released with.
enter_module() {
  mkdir -p "$LAB_HOME/go/$1"
  cd "$LAB_HOME/go/$1"
  rm -f go.mod go.sum
  go mod init "lab/$1" 2>/dev/null
}

compile() {
  go build -mod=mod -gcflags=all=-dwarf=false -ldflags "-s -w ${3:-}" -o "$LAB_BIN/$1" "$2"
}

go_program() (
  enter_module "$1"
  go get -tool "$2"
  compile "$1" "${2%@*}" "${3:-}"
)

kubernetes_provider() (
  enter_module pulumi-resource-kubernetes
  cp "$LAB_SOURCE/kubernetes-provider.go" main.go
  go get "github.com/pulumi/pulumi-kubernetes/provider/v4@$1"
  compile pulumi-resource-kubernetes .
)

# flux_controller VERSION DIGEST_VERSION. The second is what a `replace` of its own asks for.
flux_controller() (
  module=github.com/fluxcd/kustomize-controller
  enter_module kustomize-controller
  go get -tool "$module@$1"
  go get "github.com/opencontainers/go-digest@$2"
  compile kustomize-controller "$module"
  folder=$(go mod download -json "$module" | jq -r .Dir)
  install -m 644 "$folder"/config/crd/bases/*_kustomizations.yaml "$LAB_FLUX_CRD"
)

# upstream_file PROGRAM MODULE FILE FOLDER: puts a file of that program's module in the lab's mirror.
upstream_file() (
  cd "$LAB_HOME/go/$1"
  module=$(go mod download -json "github.com/cloudnative-pg/$2" | jq -r .Dir)
  install -D -m 644 "$module/$3" "$LAB_MIRROR/$4/${3##*/}"
)

snapshot_crds() (
  enter_module snapshot-crds
  folder=$(go mod download -json "$1" | jq -r .Dir)
  install -D -m 644 -t "$LAB_SNAPSHOT_CRDS" "$folder"/config/crd/snapshot.storage.k8s.io_*.yaml
)

once cnpg go_program cnpg-manager github.com/cloudnative-pg/cloudnative-pg/cmd/manager@v1.30.2
once plugin go_program barman-manager \
  github.com/cloudnative-pg/plugin-barman-cloud/cmd/manager@v0.15.0
once cnpg-manifest upstream_file cnpg-manager cloudnative-pg releases/cnpg-1.30.2.yaml \
  cloudnative-pg/1.30.2
once plugin-manifest upstream_file barman-manager plugin-barman-cloud manifest.yaml \
  plugin-barman-cloud/0.15.0
once plugin-crd upstream_file barman-manager plugin-barman-cloud \
  config/crd/bases/barmancloud.cnpg.io_objectstores.yaml plugin-barman-cloud/0.15.0
once snapshot-crds snapshot_crds github.com/kubernetes-csi/external-snapshotter/client/v8@v8.7.0
once pulumi go_program pulumi github.com/pulumi/pulumi/pkg/v3/cmd/pulumi@v3.248.0 \
  '-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v3.248.0'
once provider kubernetes_provider v4.0.0-20260115033456-f47bc2d6f199
once flux flux_controller v1.9.4 v1.0.1-0.20220411205349-bde1400a84be
once etcd go_program etcd-3.6 go.etcd.io/etcd/server/v3@v3.6.17
once etcdctl go_program etcdctl-3.6 go.etcd.io/etcd/etcdctl/v3@v3.6.17
once etcdutl go_program etcdutl-3.6 go.etcd.io/etcd/etcdutl/v3@v3.6.17
