#!/usr/bin/env bash
# Stops the lab and removes its cluster. With --purge, the build cache goes too.
set -euo pipefail
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/processes.sh"
source "$LAB_SOURCE/teardown.sh"

[[ $* = '' || $* = --purge ]] || fail 'usage: down.sh [--purge]'
need_root
refuse_foreign_lab
lock_lab
teardown

if [ "$*" = --purge ]; then
  # By name, since KEELSON_LAB_HOME may be a folder that holds other things too.
  rm -rf --one-file-system \
    "$LAB_HOME"/{stamps,base,bin,go,images,kubernetes,newer,postgres,lock}
  rmdir --ignore-fail-on-non-empty "$LAB_HOME"
fi
say 'down'
