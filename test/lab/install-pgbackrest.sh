#!/usr/bin/env bash
# Installs Debian's pgBackRest, which only a benchmark needs. Bookworm's does not know PostgreSQL 17.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"

install_pgbackrest() {
  local system=$LAB_HOME/pgbackrest program=$LAB_BIN/pgbackrest
  rm -rf "$system"
  debootstrap --variant=minbase --include=pgbackrest "$1" "$system" >/dev/null
  local libraries=$system/usr/lib/x86_64-linux-gnu
  # It starts its workers by the name that it was called by.
  printf '#!/bin/sh\nexec %s --argv0 %s --library-path %s %s "$@"\n' \
    "$libraries/ld-linux-x86-64.so.2" "$program" "$libraries" "$system/usr/bin/pgbackrest" >"$program"
  chmod 755 "$program"
}

need_root
once pgbackrest install_pgbackrest trixie
