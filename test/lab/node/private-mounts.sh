#!/usr/bin/env -S unshare --mount --propagation private bash
# Runs a command in a new mount namespace, which containerd and the kubelet share. The first
# argument is a file in which to record the mount points that had to be made on the host.
set -euo pipefail
record=$1
shift

# These paths cannot be configured, and a Docker or kubelet on the host may be using them.
for folder in /run/containerd /var/lib/cni /var/lib/kubelet /var/log/containers; do
  if [ ! -d "$folder" ]; then
    mkdir "$folder"
    echo "$folder" >>"$record"
  fi
  mount -t tmpfs lab "$folder"
done

# The kubelet would change these for the whole machine, so it gets copies to write to.
for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops}}; do
  copy=/var/lib/kubelet/${setting##*/}
  cat "$setting" >"$copy"
  mount --bind "$copy" "$setting"
done

mount --make-rshared /
exec "$@"
