# Removes a lab in any state: running, half started or killed. Its data is thrown away, so
# nothing is shut down gracefully.

# The namespace and cgroup names are the same for every LAB_HOME.
refuse_foreign_lab() {
  local owner
  owner=$(ip -n "$LAB_NETNS" link show lo 2>/dev/null | sed -n 's/^ *alias //p') || true
  [ -z "$owner" ] || [ "$owner" = "$LAB_HOME" ] ||
    fail "this machine's lab belongs to $owner; set KEELSON_LAB_HOME to that"
}

lab_cgroups() {
  local hierarchy
  for hierarchy in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
    find "$hierarchy/$LAB_CGROUP" -depth -type d 2>/dev/null || true
  done
}

pod_pids() {
  lab_cgroups | sed 's|$|/cgroup.procs|' | xargs -r cat 2>/dev/null | sort -u
}

# Shims outlive containerd by design. Ours are the ones that were given our socket.
shim_pids() {
  local file arguments
  for file in $(grep -lszxF -- "$LAB_RUN/containerd.sock" /proc/[0-9]*/cmdline); do
    { mapfile -d '' arguments <"$file"; } 2>/dev/null || continue
    if [[ ${arguments[0]:-} = *containerd-shim-runc-v2 ]]; then echo "${file//[^0-9]/}"; fi
  done
}

end_containers() {
  local pids
  mapfile -t pids < <(pod_pids; shim_pids)
  ((${#pids[@]})) || return 0
  kill -KILL "${pids[@]}" 2>/dev/null
  return 1
}

remove_cgroups() { lab_cgroups | xargs -r rmdir 2>/dev/null; }

teardown() {
  local name
  rm -f "$LAB_RUN/ready"
  for name in kubelet "${LAB_DAEMONS[@]}" importer; do stop_daemon "$name" KILL; done
  poll 60 end_containers || fail "these processes did not end: $(pod_pids) $(shim_pids)"
  poll 30 remove_cgroups || fail "these cgroups are still in use: $(lab_cgroups)"
  if [ -e "/run/netns/$LAB_NETNS" ]; then ip netns delete "$LAB_NETNS"; fi

  # The node's own mounts went with its mount namespace. Any other must not be deleted through.
  findmnt -rn -o TARGET | awk -v run="$LAB_RUN/" 'index($0, run) == 1' | sort -r |
    xargs -r umount --lazy
  if [ -f "$LAB_RUN/mount-points" ]; then
    xargs -r rmdir <"$LAB_RUN/mount-points" 2>/dev/null || true
  fi
  rm -rf --one-file-system "$LAB_RUN"
}
