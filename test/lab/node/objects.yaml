apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: lab
  annotations:
    storageclass.kubernetes.io/is-default-class: 'true'
provisioner: keelson.lab/folder
reclaimPolicy: Delete
---
# Each volume is a tmpfs of the claim's size, so it can fill, and can be expanded while in use.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: lab-sized
provisioner: keelson.lab/sized
reclaimPolicy: Delete
allowVolumeExpansion: true
---
# Realistic CPU requests would fill a small machine with two pods. Only Pods are changed, so
# Clusters and Deployments keep what was asked for.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: lab-overcommit-cpu
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods] }
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.containers.transformList(i, c,
            has(c.resources) && has(c.resources.requests) && 'cpu' in c.resources.requests &&
              quantity(string(c.resources.requests.cpu)).isGreaterThan(quantity('10m')),
            JSONPatch{
              op: 'replace',
              path: '/spec/containers/' + string(i) + '/resources/requests/cpu',
              value: '10m'
            })
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.?initContainers.orValue([]).transformList(i, c,
            has(c.resources) && has(c.resources.requests) && 'cpu' in c.resources.requests &&
              quantity(string(c.resources.requests.cpu)).isGreaterThan(quantity('10m')),
            JSONPatch{
              op: 'replace',
              path: '/spec/initContainers/' + string(i) + '/resources/requests/cpu',
              value: '10m'
            })
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: lab-overcommit-cpu
spec:
  policyName: lab-overcommit-cpu
