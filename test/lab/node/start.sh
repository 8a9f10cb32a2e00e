#!/usr/bin/env bash
# Starts the node. up.sh calls this once everything is built and no earlier lab is left.
set -euo pipefail
source "$(dirname "$0")/../settings.sh"
source "$LAB_SOURCE/processes.sh"
source "$LAB_SOURCE/node/prepare.sh"

PKI=$LAB_RUN/pki
CLIENT=(--kubeconfig "$LAB_KUBECONFIG")

lab_kubectl() {
  in_lab env -i PATH="$PATH" kubectl "${CLIENT[@]}" --cache-dir "$LAB_RUN/kubectl" \
    --request-timeout 10s "$@"
}

start_api() {
  start_in_lab etcd etcd --data-dir "$LAB_RUN/etcd" --unsafe-no-fsync
  start_in_lab apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address "$LAB_NODE_IP" --service-cluster-ip-range "$SERVICE_RANGE" \
    --tls-cert-file "$PKI/api.crt" --tls-private-key-file "$PKI/api.key" \
    --token-auth-file "$PKI/tokens.csv" --authorization-mode RBAC \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$PKI/accounts.key" \
    --service-account-signing-key-file "$PKI/accounts.key" \
    --kubelet-preferred-address-types InternalIP --allow-privileged \
    --feature-gates MutatingAdmissionPolicy=true \
    --runtime-config admissionregistration.k8s.io/v1beta1=true
}

start_controllers() {
  local common=("${CLIENT[@]}" --leader-elect=false --secure-port 0
    --kube-api-qps 200 --kube-api-burst 400)
  start_in_lab controllers kube-controller-manager "${common[@]}" \
    --service-account-private-key-file "$PKI/accounts.key" --root-ca-file "$PKI/ca.crt" \
    --flex-volume-plugin-dir "$LAB_RUN/flex-volumes" --pvclaimbinder-sync-period 3s
  start_in_lab scheduler kube-scheduler "${common[@]}"
  # The zeros leave the host's own settings alone.
  start_in_lab proxy kube-proxy "${CLIENT[@]}" --hostname-override lab --proxy-mode nftables \
    --cluster-cidr "$POD_RANGE" --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  start_in_lab dns coredns -conf "$LAB_RUN/Corefile"
  start_in_lab volumes node "$LAB_SOURCE/node/volumes.cjs" "$LAB_KUBECONFIG" "$LAB_RUN/volumes"
}

start_runtime() {
  start_in_lab containerd "$LAB_SOURCE/node/private-mounts.sh" "$LAB_RUN/mount-points" \
    containerd --config "$LAB_RUN/containerd.toml"
}

start_kubelet() {
  start_in_lab kubelet --mount="/proc/$(daemon_pid containerd)/ns/mnt" \
    kubelet "${CLIENT[@]}" --config "$LAB_RUN/kubelet.yaml" --root-dir "$LAB_RUN/kubelet" \
    --cert-dir "$LAB_RUN/kubelet/pki" --hostname-override lab --node-ip "$LAB_NODE_IP"
}

# Before any test installs CloudNativePG, which looks for the CRDs only as it starts.
start_snapshots() {
  if [ -d "$LAB_SNAPSHOT_CRDS" ]; then
    lab_kubectl create -f "$LAB_SNAPSHOT_CRDS" >/dev/null
    wait_for 'the snapshot CRDs' apiserver lab_kubectl apply -f "$LAB_SOURCE/node/snapshot-class.yaml"
  fi
  start_in_lab snapshots node "$LAB_SOURCE/node/snapshots.cjs" "$LAB_KUBECONFIG" \
    "$LAB_RUN/volumes" "$LAB_RUN/snapshots"
}

node_takes_pods() {
  [ "$(lab_kubectl get node lab \
    -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}')" = True ]
}

requests_are_lowered() {
  lab_kubectl run probe --image keelson.lab/pause:1 --dry-run=server --override-type strategic \
    --overrides '{"spec":{"containers":[{"name":"probe","resources":{"requests":{"cpu":"1"}}}]}}' \
    -o 'jsonpath={.spec.containers[0].resources.requests.cpu}' | grep -x 10m
}

mkdir -p "$LAB_RUN"
make_network
make_credentials
write_configuration
start_api
make_cgroups
clone_image_store
start_runtime
wait_for 'the API server' apiserver lab_kubectl get --raw /readyz
wait_for 'containerd' containerd ctr --address "$LAB_RUN/containerd.sock" version
start_kubelet
start_controllers
lab_kubectl create -f "$LAB_SOURCE/node/objects.yaml" >/dev/null
start_snapshots
wait_for 'the default service account' controllers lab_kubectl get serviceaccount default
wait_for 'the node' kubelet node_takes_pods
wait_for 'the CPU policy' apiserver requests_are_lowered
wait_for 'service routing' proxy in_lab busybox nc -w 1 "$API_SERVICE_IP" 443 -e true
wait_for 'DNS' dns in_lab busybox nslookup -type=a kubernetes.default.svc.cluster.local \
  "$LAB_NODE_IP"
for name in "${LAB_DAEMONS[@]}"; do wait_for 'the lab' "$name" true; done
touch "$LAB_RUN/ready"
