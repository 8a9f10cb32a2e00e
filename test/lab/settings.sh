# Shared by the lab's scripts. Everything they make lives under LAB_HOME, outside the checkout.
LAB_SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LAB_HOME=${KEELSON_LAB_HOME:-/var/tmp/keelson-lab}
LAB_BIN=$LAB_HOME/bin
LAB_MIRROR=$LAB_HOME/mirror
LAB_FLUX_CRD=$LAB_HOME/kustomization-crd.yaml
LAB_SNAPSHOT_CRDS=$LAB_HOME/snapshot-crds
LAB_IMAGES=$LAB_HOME/images
LAB_COMMAND_IMAGE=$LAB_HOME/command.tar
LAB_STAMPS=$LAB_HOME/stamps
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
  local name=$1 stamp=$LAB_STAMPS/$1
  shift
  [ "$(cat "$stamp" 2>/dev/null)" = "$*" ] && return
  say "building $name"
  rm -f "$stamp"
  "$@"
  mkdir -p "$(dirname "$stamp")"
  printf '%s' "$*" >"$stamp"
}

# No registry has the etcd operator, so the lab has it only when it is given the program.
has_etcd_operator() {
  [ -n "${KEELSON_LAB_ETCD_OPERATOR:-}" ] || return 1
  [[ -f $KEELSON_LAB_ETCD_OPERATOR && -x $KEELSON_LAB_ETCD_OPERATOR ]] ||
    fail "KEELSON_LAB_ETCD_OPERATOR is not an executable file: $KEELSON_LAB_ETCD_OPERATOR"
  KEELSON_LAB_ETCD_OPERATOR=$(realpath "$KEELSON_LAB_ETCD_OPERATOR")
}

# Nor has any cert-manager. The variable names a folder with its three programs and its install file.
has_cert_manager() {
  [ -n "${KEELSON_LAB_CERT_MANAGER:-}" ] || return 1
  local file
  for file in controller webhook cainjector cert-manager.yaml; do
    [ -f "$KEELSON_LAB_CERT_MANAGER/$file" ] ||
      fail "KEELSON_LAB_CERT_MANAGER has no file $file: $KEELSON_LAB_CERT_MANAGER"
  done
  KEELSON_LAB_CERT_MANAGER=$(realpath "$KEELSON_LAB_CERT_MANAGER")
}
