#!/usr/bin/env bash
# Installs the parts of the lab that Debian, conda-forge and PyPI ship.
set -euo pipefail
source "$(dirname "$0")/settings.sh"

debian_packages() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

conda_prefix() {
  local prefix=$LAB_HOME/$1
  shift
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@"
}

postgres_prefix() {
  conda_prefix postgres "$1" python=3.12 pip
  "$LAB_HOME/postgres/bin/pip" install -q "${@:2}" psycopg2-binary
}

# Apart from Barman's, whose prefix goes into the lab's images.
moto_prefix() {
  rm -rf "$LAB_HOME/moto"
  "$LAB_HOME/postgres/bin/python3" -m venv "$LAB_HOME/moto"
  "$LAB_HOME/moto/bin/pip" install -q --no-compile "$@"
}

base_system() {
  rm -rf "$LAB_HOME/base"
  debootstrap --variant=minbase --include="$2" "$1" "$LAB_HOME/base" >/dev/null
}

# Unpacked into a system of their own, so that no service is installed on the host.
newer_system() {
  rm -rf "$LAB_HOME/newer"
  debootstrap --variant=minbase --include="$2" "$1" "$LAB_HOME/newer" >/dev/null
  install -D -t "$LAB_BIN" "$LAB_HOME"/newer/usr/bin/{etcd,promtool}
}

# Not stamped: the cache may outlive what is installed on the host.
host_packages=(containerd nftables iptables iproute2 conntrack busybox-static debootstrap buildah chromium fonts-dejavu-core)
dpkg -s "${host_packages[@]}" >/dev/null 2>&1 || debian_packages "${host_packages[@]}"

once kubernetes conda_prefix kubernetes kubernetes-server=1.34 kubernetes-node=1.34 \
  kubernetes-client=1.34 etcd coredns cni-plugins runc kubernetes-helm kustomize \
  seaweedfs=4.09 actionlint
# The published sidecar has google-crc32c through barman[google].
once postgres postgres_prefix postgresql=17.10 'barman[cloud,lz4,snappy,zstandard]==3.20.0' google-crc32c
# Not moto[server], which brings what every other service of AWS needs.
once moto moto_prefix 'moto[s3]==5.2.5' flask flask-cors
once base base_system bookworm pgbouncer
# CloudNativePG writes auth_dbname, which needs PgBouncer 1.19; bookworm has 1.18.
# conda-forge's etcd cannot report a watch's progress, so watches of quiet resources time out.
once newer newer_system trixie pgbouncer,promtool,etcd-server
