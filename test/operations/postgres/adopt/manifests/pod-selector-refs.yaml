# A pg_hba line uses a selector that the same Cluster declares.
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
  podSelectorRefs:
    - name: api
      selector:
        matchLabels: { app: api }
  postgresql:
    pg_hba:
      - hostssl app app ${podselector:api} scram-sha-256
