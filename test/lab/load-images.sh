#!/usr/bin/env bash
# Gives the running node the images that change too often for the store that it was cloned from.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/images/archive.sh"
source "$LAB_SOURCE/images/command.sh"
source "$LAB_SOURCE/images/layers.sh"

# What the node holds ends with the node.
LAB_STAMPS=$LAB_RUN/stamps
ARCHIVE=$LAB_RUN/archive
CHECKOUT=$LAB_SOURCE/../..

node_ctr() { ctr --address "$LAB_RUN/containerd.sock" --namespace k8s.io "$@"; }

load() { node_ctr images import - >/dev/null; }

load_built_command() { load <"$LAB_COMMAND_IMAGE"; }

# load_command BUILD_STAMP SOURCE_FINGERPRINT
load_command() (
  cd "$CHECKOUT"
  if [[ $1 = *"$2" ]]; then
    node_ctr images tag --force "$COMMAND_BUILT" "$COMMAND" >/dev/null
  else
    rm -rf "$ARCHIVE"
    overlay_archive "$ARCHIVE" | load
    rm -rf "$ARCHIVE"
  fi
)

load_etcd_operator() {
  rm -rf "$ARCHIVE"
  mkdir "$ARCHIVE"
  make_layers etcd_operator
  image etcd-operator:v0.5.4 65532 '["/manager"]' etcd_operator
  write_archive | load
  rm -rf "$ARCHIVE"
}

load_cert_manager() {
  rm -rf "$ARCHIVE"
  mkdir "$ARCHIVE"
  make_layers cert_manager
  local part
  for part in controller webhook cainjector; do
    image "cert-manager-$part:v1.21.1" 1000 "[\"/$part\"]" cert_manager
  done
  write_archive | load
  rm -rf "$ARCHIVE"
  install -D -m 644 -t "$LAB_MIRROR/cert-manager/1.21.1" "$KEELSON_LAB_CERT_MANAGER/cert-manager.yaml"
}

built=$(cat "$LAB_HOME/stamps/command")
once node-built-command load_built_command "$built"
once node-command load_command "$built" "$(cd "$CHECKOUT" && source_fingerprint)"
if has_etcd_operator; then
  once node-etcd-operator load_etcd_operator "$(sha256sum <"$KEELSON_LAB_ETCD_OPERATOR")"
fi
if has_cert_manager; then
  once node-cert-manager load_cert_manager "$(cat "$KEELSON_LAB_CERT_MANAGER"/* | sha256sum)"
fi
