// Between them, these render each kind of object and step. Add to them, and change nothing.
import type { EnvironmentFile } from 'keelson';

const database = {
  namespace: 'shop',
  postgres: '17.10',
  storage: '20Gi',
  backup: { store: 'main' },
};

const everything = {
  name: 'prod',
  target: { kind: 'k3s', context: 'prod' },
  commandImage: 'example.org/keelson:1',
  monitoring: true,
  networkPolicies: true,
  stores: { main: { kind: 'in-cluster', shared: true } },
  staticVolumes: {
    disks: {
      volumes: { one: { size: '1Gi', node: 'a', source: { kind: 'local', path: '/disks/one' } } },
    },
  },
  databases: {
    orders: {
      ...database,
      instances: 3,
      roles: { reports: {} },
      databases: { alerts: {} },
      poolers: { rw: {} },
      rollout: 'one',
      connections: { web: { namespace: 'web', secret: 'orders-db' } },
    },
    switched: {
      ...database,
      databases: { alerts: {} },
      poolers: { rw: {} },
      restores: [{ id: 'undo', to: 'latest' }],
      publications: { feed: { allTables: true } },
      subscriptions: {
        prices: {
          from: { host: 'a.example.org', user: 'feeder', database: 'app' },
          publication: 'prices',
        },
      },
    },
    rebuilt: { ...database, restores: [{ id: 'undo', mode: 'in-place', to: 'latest' }] },
    staging: { ...database, namespace: 'staging', copyOf: { database: 'orders', to: 'latest' } },
  },
  apps: {
    api: { namespace: 'shop', image: 'example.org/api:1', port: 8080, database: 'orders' },
    alerts: {
      kind: 'terdut',
      namespace: 'shop',
      image: 'example.org/terdut:1',
      database: 'orders',
      databaseName: 'alerts',
      hostname: 'alerts.example.org',
      passwordLogin: true,
    },
  },
  etcdStrategies: { nightly: { store: 'main' } },
  etcd: {
    coord: {
      namespace: 'infra',
      version: '3.6.17',
      storage: '2Gi',
      backup: { strategy: 'nightly' },
      drill: true,
    },
  },
  replicas: {
    drill: { namespace: 'drills', intent: 'verify', source: { database: 'orders' } },
    warehouse: { namespace: 'analytics', intent: 'analytics-dbt', source: { database: 'orders' } },
    kopia: { namespace: 'copies', intent: 'analytics-dev', source: { kopiaSecret: 'kopia' } },
    listed: {
      namespace: 'listed',
      intent: 'analytics-dev',
      source: { canopy: { group: '22222222-2222-2222-2222-222222222222', type: 'postgres' } },
    },
  },
  canopy: { url: 'https://canopy.example.org', secret: 'device' },
  replicaOperator: {
    image: 'example.org/pgro:1',
    deviceCertificateSecret: 'device',
    mayDropSchemas: 'all',
  },
  sync: { schedule: '0 * * * *' },
} satisfies EnvironmentFile;

const google = {
  name: 'google',
  target: {
    kind: 'gke',
    context: 'google',
    project: 'shop-prod',
    location: 'europe-west1',
    privateCluster: { network: 'default', controlPlaneCidr: '172.16.0.0/28' },
  },
  plugin: { certificates: 'self-signed' },
  stores: { main: { kind: 'gcs', bucket: 'archive' } },
  databases: { orders: database },
} satisfies EnvironmentFile;

const amazon = {
  name: 'amazon',
  target: { kind: 'eks', context: 'amazon', cluster: 'main', region: 'eu-west-1' },
  plugin: { certificates: 'self-signed' },
  stores: { main: { kind: 's3', bucket: 'archive' } },
  databases: { orders: database },
} satisfies EnvironmentFile;

export const ENVIRONMENTS = [everything, google, amazon];
