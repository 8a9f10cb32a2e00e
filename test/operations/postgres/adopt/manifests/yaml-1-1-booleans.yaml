# kubectl and Helm read YAML 1.1, in which a bare no is false.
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
  enableSuperuserAccess: no
