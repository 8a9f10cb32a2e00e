# Another plugin archives the WAL and takes the backups.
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
  plugins:
    - name: pgbackrest.example.org
      isWALArchiver: true
      parameters: { stanza: orders }
---
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata:
  name: orders-nightly
  namespace: shop
spec:
  cluster: { name: orders }
  schedule: '0 0 3 * * *'
  method: plugin
  pluginConfiguration: { name: pgbackrest.example.org }
