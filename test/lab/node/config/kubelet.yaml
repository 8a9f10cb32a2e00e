apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Its port can be reached only from inside the lab.
authentication:
  anonymous: { enabled: true }
  webhook: { enabled: false }
authorization: { mode: AlwaysAllow }
containerRuntimeEndpoint: unix://@LAB_RUN@/containerd.sock
podLogsDir: '@LAB_RUN@/logs/pods'
volumePluginDir: '@LAB_RUN@/flex-volumes'
cgroupDriver: cgroupfs
cgroupRoot: /@LAB_CGROUP@
clusterDNS: ['@LAB_NODE_IP@']
clusterDomain: cluster.local
resolvConf: ''
maxPods: 250
kubeAPIQPS: 200
kubeAPIBurst: 400
# CPU limits would only slow the tests down.
cpuCFSQuota: false
failSwapOn: false
oomScoreAdj: 0
# An image that is collected cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: { nodefs.available: 0%, imagefs.available: 0% }
featureGates:
  # Lets it carry on when it may not change a kernel setting or a resource limit.
  KubeletInUserNamespace: true
