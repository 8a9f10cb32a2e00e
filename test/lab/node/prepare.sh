# Makes what the node's daemons expect to find when they start.
POD_RANGE=${LAB_NODE_IP%.*}.0/24
SERVICE_RANGE=10.96.0.0/22
API_SERVICE_IP=10.96.0.1

# There is no default route, so nothing in the lab can reach anything outside it.
make_network() {
  ip netns add "$LAB_NETNS"
  ip -n "$LAB_NETNS" -batch - <<EOF
link set lo up alias $LAB_HOME
link add cni0 address 02:00:00:00:00:01 type bridge
address add $LAB_NODE_IP/24 dev cni0
link set cni0 up
route add $SERVICE_RANGE dev cni0
EOF
  [ -d /proc/sys/net/bridge ] || modprobe br_netfilter ||
    fail 'Services need the kernel module br_netfilter'
  in_lab sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}

make_credentials() (
  local certificate=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
  local names=IP:$LAB_NODE_IP,IP:$API_SERVICE_IP,DNS:kubernetes.default.svc token
  umask 077
  mkdir -p "$LAB_RUN/pki"
  cd "$LAB_RUN/pki"
  {
    "${certificate[@]}" -subj /CN=lab-ca -keyout ca.key -out ca.crt &&
      "${certificate[@]}" -subj /CN=lab-api -keyout api.key -out api.crt -CA ca.crt -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=$names" &&
      openssl genrsa -out accounts.key 2048
  } 2>openssl.log || fail "could not make certificates; see $PWD/openssl.log"
  token=$(openssl rand -hex 24)
  echo "$token,admin,admin,system:masters" >tokens.csv
  jq -n --arg server "https://$LAB_NODE_IP:6443" --arg token "$token" --rawfile ca ca.crt '{
    apiVersion: "v1",
    kind: "Config",
    clusters: [{name: "lab", cluster: {$server, "certificate-authority-data": ($ca | @base64)}}],
    users: [{name: "lab", user: {$token}}],
    contexts: [{name: "lab", context: {cluster: "lab", user: "lab"}}],
    "current-context": "lab"
  }' >"$LAB_KUBECONFIG"
)

write_configuration() {
  local template variable text
  mkdir -p "$LAB_RUN"/{volumes,logs/pods}
  for template in "$LAB_SOURCE"/node/config/*; do
    text=$(<"$template")
    for variable in LAB_{HOME,RUN,CGROUP,NODE_IP,KUBECONFIG} {POD,SERVICE}_RANGE; do
      text=${text//"@$variable@"/${!variable}}
    done
    echo "$text" >"$LAB_RUN/${template##*/}"
  done
  mkdir "$LAB_RUN/cni"
  mv "$LAB_RUN"/*.conflist "$LAB_RUN/cni"
}

# Pods live under a cgroup of the lab's own, which is how teardown tells them from any others.
make_cgroups() {
  local hierarchy file
  for hierarchy in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
    mkdir -p "$hierarchy/$LAB_CGROUP"
    # A new version 1 cpuset is empty and accepts no process.
    for file in cpuset.cpus cpuset.mems; do
      if [ -e "$hierarchy/$file" ]; then cat "$hierarchy/$file" >"$hierarchy/$LAB_CGROUP/$file"; fi
    done
  done
}

# Layers never change, so hard links serve. Only the databases are written to and need copies.
clone_image_store() (
  cp -al "$LAB_IMAGES/store" "$LAB_RUN/containerd"
  cd "$LAB_IMAGES/store"
  cp --parents --remove-destination ./*/*.db "$LAB_RUN/containerd"
)
