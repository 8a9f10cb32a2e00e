# Shared by the lab's scripts. Everything they make lives under LAB_HOME, outside the checkout.
LAB_SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LAB_HOME=${KEELSON_LAB_HOME:-/var/tmp/keelson-lab}
LAB_BIN=$LAB_HOME/bin
LAB_IMAGES=$LAB_HOME/images
LAB_RUN=$LAB_HOME/run
LAB_NETNS=keelson-lab
LAB_CGROUP=keelson-lab
LAB_NODE_IP=10.244.0.1
LAB_KUBECONFIG=$LAB_RUN/kubeconfig

export PATH=$LAB_BIN:$LAB_HOME/kubernetes/bin:$PATH

say() { printf 'lab: %s (%ss)\n' "$*" "$SECONDS" >&2; }

fail() {
  printf 'lab: %s\n' "$*" >&2
  exit 1
}

need_root() { [ "$EUID" = 0 ] || fail 'run this as root: the lab uses namespaces and cgroups'; }

[[ $LAB_HOME =~ ^(/[[:alnum:]_.-]+)+$ ]] ||
  fail "KEELSON_LAB_HOME must be an absolute path of plain names, not '$LAB_HOME'"

# Runs a build step unless its stamp says that it already ran with these very arguments.
once() {
  local name=$1 stamp=$LAB_HOME/stamps/$1
  shift
  [ "$(cat "$stamp" 2>/dev/null)" = "$*" ] && return
  say "building $name"
  rm -f "$stamp"
  "$@"
  mkdir -p "$(dirname "$stamp")"
  printf '%s' "$*" >"$stamp"
}
