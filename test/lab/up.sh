#!/usr/bin/env bash
# Builds whatever is missing and starts an empty cluster. --no-build skips the Go programs.
# A running cluster is left as it is, and only gets the command's image anew.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/processes.sh"
source "$LAB_SOURCE/teardown.sh"

need() { command -v "$1" >/dev/null || fail "$1 is not on PATH; it is needed $2"; }

[[ $* = '' || $* = --no-build ]] || fail 'usage: up.sh [--no-build]'
need_root
refuse_foreign_lab
lock_lab
if lab_is_running; then
  "$LAB_SOURCE/build-command.sh" --quick
  "$LAB_SOURCE/load-images.sh"
  say 'already running'
  exit
fi

[ "$(uname -sm)" = 'Linux x86_64' ] || fail 'the lab runs only on Linux on x86-64'
need apt-get 'to install containerd and the base system'
need micromamba 'to install Kubernetes and PostgreSQL'
need node 'to provision volumes'
need npm "to build the command's image"
need openssl "to make the cluster's certificates"
[ "$*" = --no-build ] || need go 'to build CloudNativePG and Pulumi (--no-build skips them)'

if [ -e "$LAB_RUN" ]; then say 'removing a stale lab'; fi
teardown

"$LAB_SOURCE/build-packages.sh"
[ "$*" = --no-build ] || "$LAB_SOURCE/build-programs.sh"
"$LAB_SOURCE/build-images.sh"
"$LAB_SOURCE/build-command.sh"
"$LAB_SOURCE/node/start.sh"
"$LAB_SOURCE/load-images.sh"
say "up; use it through $LAB_SOURCE/run.sh"
