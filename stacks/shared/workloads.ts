// What every environment runs. Each one adds only what its platform needs.
import type { AppSettings, DatabaseSettings } from 'keelson';

export const orders = {
  namespace: 'shop',
  postgres: '17.10',
  storage: '5Gi',
  parameters: { max_connections: 200 },
  databases: { alerts: {} },
  backup: { store: 'main', schedule: '0 3 * * *', retention: '30d' },
} satisfies DatabaseSettings<'main'>;

// PostgREST stands in for your application: it reads libpq's variables and serves on port 3000.
export const api = {
  namespace: 'shop',
  image: 'docker.io/postgrest/postgrest:v12.2.12',
  port: 3000,
  database: 'orders',
} satisfies AppSettings<'orders'>;

/** Push your build of terdut-server to the environment's registry under this name. */
export function alerts(registry: string): AppSettings<'orders'> {
  return {
    kind: 'terdut',
    namespace: 'shop',
    image: `${registry}/terdut-server:0.1.0`,
    database: 'orders',
    databaseName: 'alerts',
    hostname: 'alerts.example.org',
    passwordLogin: true,
    // Remove this once the image is there.
    wait: false,
  };
}

/** What `orders` gains wherever there are nodes to fail over to. */
export const replicated = {
  instances: 3,
  synchronous: { number: 1 },
  storage: '20Gi',
  walStorage: '10Gi',
  resources: { requests: { cpu: '500m', memory: '2Gi' }, limits: { memory: '2Gi' } },
  parameters: { ...orders.parameters, shared_buffers: '512MB' },
} satisfies Partial<DatabaseSettings>;

/** What it gains wherever the volumes have snapshots. Keelson adds the VolumeSnapshotClass. */
export const withSnapshots = {
  backup: { ...orders.backup, snapshots: { schedule: '0 */6 * * *', keep: 8 } },
} satisfies Partial<DatabaseSettings<'main'>>;
