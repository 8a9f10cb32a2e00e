#!/usr/bin/env bash
# Makes the lab's images and unpacks them into a containerd store, which every start then clones.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/processes.sh"
source "$LAB_SOURCE/images/archive.sh"
source "$LAB_SOURCE/images/layers.sh"

is_built() {
  [ -e "$LAB_HOME/stamps/$1" ] && return
  say "leaving out the images of $1, which is not built yet"
  return 1
}

describe_images() {
  local postgres=(base accounts postgres) manager='["/manager"]'
  make_layers busybox base accounts postgres seaweedfs pgbouncer app
  image pause:1 65535 '["/bin/sleep", "2147483647"]' busybox
  image postgresql:17.10 26 null "${postgres[@]}"
  image seaweedfs:lab 1000 '["/usr/bin/weed"]' base accounts seaweedfs
  image pgbouncer:lab 998 '["/usr/bin/pgbouncer"]' busybox pgbouncer accounts
  image app:1 1000 '["/usr/local/bin/app"]' "${postgres[@]}" app
  if is_built cnpg; then
    make_layers operator
    image cloudnative-pg:1.30.2 65532 "$manager" operator
  fi
  if is_built plugin; then
    make_layers plugin libraries barman
    image plugin-barman-cloud:v0.15.0 65532 "$manager" plugin
    image plugin-barman-cloud-sidecar:v0.15.0 26 "$manager" libraries accounts barman plugin
  fi
  if is_built etcd && is_built etcdctl && is_built etcdutl; then
    make_layers etcd
    image etcd:v3.6.17 0 null etcd
  fi
}

unpack_images() {
  local socket=$LAB_RUN/importer.sock
  printf '%s\n' 'version = 2' \
    'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]' \
    >"$ARCHIVE.toml"
  start_daemon importer containerd --config "$ARCHIVE.toml" --address "$socket" \
    --root "$LAB_IMAGES/store" --state "$LAB_RUN/importer"
  wait_for 'the image store' importer ctr --address "$socket" version
  write_archive | ctr --address "$socket" --namespace k8s.io images import - >/dev/null
  stop_daemon importer TERM
}

build_store() {
  rm -rf "$LAB_IMAGES"
  mkdir -p "$ARCHIVE"
  describe_images
  unpack_images
  rm -rf "$ARCHIVE" "$ARCHIVE.toml"
}

fingerprint() {
  cat "$LAB_SOURCE"/{build-images.sh,images/*} \
    "$LAB_HOME"/stamps/{kubernetes,postgres,base,newer,cnpg,plugin,etcd,etcdctl,etcdutl} 2>/dev/null |
    sha256sum
}

once images build_store "$(fingerprint)"
