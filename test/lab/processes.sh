# Starts, checks and stops the lab's daemons.
LAB_DAEMONS=(etcd apiserver controllers scheduler proxy dns volumes snapshots containerd kubelet)

# Holds until the script ends, so that two commands never build or tear down at once.
lock_lab() {
  mkdir -p "$LAB_HOME"
  exec 9>"$LAB_HOME/lock"
  flock -n 9 && return
  say 'waiting for another up.sh or down.sh'
  flock 9
}

in_lab() { nsenter --net="/run/netns/$LAB_NETNS" "$@"; }

# Pids are reused, but not with the same start time in the same boot. Fails for a dead process.
identity() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [ "${fields[0]}" != Z ] && echo "$(</proc/sys/kernel/random/boot_id)/${fields[19]}"
}

# Prints a daemon's pid, provided that it is still the process that the lab started.
daemon_pid() {
  local pid recorded
  { read -r pid recorded <"$LAB_RUN/pids/$1"; } 2>/dev/null || return 1
  [ -n "$recorded" ] && [ "$(identity "$pid")" = "$recorded" ] && echo "$pid"
}

is_running() { daemon_pid "$1" >/dev/null; }
is_stopped() { ! is_running "$1"; }

lab_is_running() {
  local name
  [ -e "$LAB_RUN/ready" ] && [ -e "/run/netns/$LAB_NETNS" ] || return 1
  for name in "${LAB_DAEMONS[@]}"; do is_running "$name" || return 1; done
}

# A daemon inherits neither the caller's session, nor its proxy settings, nor the lock.
start_daemon() {
  local name=$1
  shift
  mkdir -p "$LAB_RUN/pids" "$LAB_RUN/logs"
  (cd / && exec setsid env -i PATH="$PATH" "$@") >"$LAB_RUN/logs/$name.log" 2>&1 </dev/null 9>&- &
  echo "$! $(identity $!)" >"$LAB_RUN/pids/$name"
  disown $!
}

start_in_lab() { start_daemon "$1" nsenter --net="/run/netns/$LAB_NETNS" "${@:2}"; }

# stop_daemon NAME SIGNAL
stop_daemon() {
  local pid
  pid=$(daemon_pid "$1") || return 0
  kill "-$2" "$pid" 2>/dev/null || true
  poll 30 is_stopped "$1" || fail "$1 (pid $pid) did not stop; see $LAB_RUN/logs/$1.log"
}

# poll SECONDS COMMAND...
poll() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# wait_for WHAT DAEMON COMMAND...: gives up early if the daemon that should deliver has exited.
wait_for() {
  local what=$1 daemon=$2 log=$LAB_RUN/logs/$2.log
  shift 2
  poll 180 succeeds_while_running "$@" || fail "timed out waiting for $what; see $log"
}

succeeds_while_running() {
  is_running "$daemon" || fail "$daemon exited while waiting for $what; see $log"
  "$@" >"$LAB_RUN/logs/last-check.log" 2>&1
}
