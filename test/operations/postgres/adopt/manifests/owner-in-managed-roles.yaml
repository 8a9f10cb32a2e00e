# The owner's password is managed through managed.roles, and initdb names no Secret.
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
  bootstrap:
    initdb: { database: orders, owner: orders }
  managed:
    roles:
      - name: orders
        login: true
        passwordSecret: { name: orders-login }
