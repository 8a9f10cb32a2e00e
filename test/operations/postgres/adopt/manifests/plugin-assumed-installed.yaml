# An in-tree backup, and nothing in the source that shows the plugin to be installed.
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
  backup:
    barmanObjectStore:
      destinationPath: s3://backups/pg
      endpointURL: https://s3.example.org
      s3Credentials:
        accessKeyId: { name: s3-keys, key: AWS_ACCESS_KEY_ID }
        secretAccessKey: { name: s3-keys, key: AWS_SECRET_ACCESS_KEY }
---
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata:
  name: orders-nightly
  namespace: shop
spec:
  cluster: { name: orders }
  schedule: '0 0 3 * * *'
