# CloudNativePG's cron library takes @every with a duration.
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
    - name: barman-cloud.cloudnative-pg.io
      isWALArchiver: true
      parameters:
        barmanObjectName: archive
---
apiVersion: barmancloud.cnpg.io/v1
kind: ObjectStore
metadata:
  name: archive
  namespace: shop
spec:
  configuration:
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
  schedule: '@every 12h'
  method: plugin
  pluginConfiguration: { name: barman-cloud.cloudnative-pg.io }
