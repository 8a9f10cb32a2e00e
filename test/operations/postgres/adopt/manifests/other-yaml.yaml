# The second document stands for a values.yaml beside the manifests. As two files in a folder given
#   to --from, the result is the same.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: orders
  namespace: shop
spec:
  instances: 2
  imageName: cloudnative-pg/postgresql:17.10
  storage:
    size: 5Gi
---
replicaCount: 2
image:
  tag: '1.4'
