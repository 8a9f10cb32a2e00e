#!/usr/bin/env bash
# Gives the running node a second major of PostgreSQL, which only the test of an upgrade needs.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/processes.sh"
source "$LAB_SOURCE/images/archive.sh"
source "$LAB_SOURCE/images/layers.sh"

VERSION=18.6
PREFIX=$LAB_HOME/postgres-18
ARCHIVE=$LAB_RUN/archive-next-major

install_next_major() {
  rm -rf "$PREFIX"
  micromamba create -q -y -p "$PREFIX" -c conda-forge "postgresql=$1"
}

# The link serves the images' common PATH, and the old programs, which look there for time zones.
layer_next_major() {
  mkdir -p ".$LAB_HOME"
  cp -a "$PREFIX" ".$PREFIX"
  rm -rf ".$PREFIX/include"
  chmod -R go+rX .
  ln -s "$PREFIX" ".$LAB_HOME/postgres"
}

load_next_major() {
  rm -rf "$ARCHIVE"
  mkdir "$ARCHIVE"
  make_layers base accounts next_major
  image "postgresql:$1" 26 null base accounts next_major
  write_archive |
    ctr --address "$LAB_RUN/containerd.sock" --namespace k8s.io images import - >/dev/null
  rm -rf "$ARCHIVE"
}

need_root
lab_is_running || fail "the lab is not running; start it with $LAB_SOURCE/up.sh"
once next-major install_next_major "$VERSION"
# What the node holds ends with the node.
LAB_STAMPS=$LAB_RUN/stamps
once node-next-major load_next_major "$VERSION"
