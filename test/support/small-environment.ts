import type { EnvironmentFile } from 'keelson';

/** One backed-up database and its application. */
export const SMALL = {
  name: 'test',
  target: { kind: 'kubernetes', context: 'test-context' },
  plugin: { certificates: 'self-signed' },
  recoveryKey: false,
  stores: {
    main: {
      kind: 's3',
      bucket: 'backups',
      credentialsSecret: 's3-keys',
      readOnlySecret: 's3-reader',
    },
  },
  databases: {
    orders: { namespace: 'shop', postgres: '17.10', storage: '20Gi', backup: { store: 'main' } },
  },
  apps: { api: { namespace: 'shop', image: 'example.org/api:1', port: 8080, database: 'orders' } },
} satisfies EnvironmentFile;
