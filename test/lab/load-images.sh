#!/usr/bin/env bash
# Gives the running node the images that change too often for the store that it was cloned from.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/images/archive.sh"
source "$LAB_SOURCE/images/layers.sh"

# What the node holds ends with the node.
LAB_STAMPS=$LAB_RUN/stamps
ARCHIVE=$LAB_RUN/archive

load() { ctr --address "$LAB_RUN/containerd.sock" --namespace k8s.io images import - >/dev/null; }

load_command() { load <"$LAB_COMMAND_IMAGE"; }

load_etcd_operator() {
  rm -rf "$ARCHIVE"
  mkdir "$ARCHIVE"
  make_layers etcd_operator
  image etcd-operator:v0.5.4 65532 '["/manager"]' etcd_operator
  write_archive | load
  rm -rf "$ARCHIVE"
}

once node-command load_command "$(cat "$LAB_HOME/stamps/command")"
if has_etcd_operator; then
  once node-etcd-operator load_etcd_operator "$(sha256sum <"$KEELSON_LAB_ETCD_OPERATOR")"
fi
