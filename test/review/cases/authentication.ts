import { type Kind, orders } from './kind';

const hba = (...pgHba: string[]) => orders({ pgHba });
const adding = (...lines: string[]) => ({ after: hba(...lines) });
const server = (postgresql: object) => orders({ overrides: { Cluster: { spec: { postgresql } } } });

const pooler = (settings: object, more = {}) => orders({ poolers: { rw: settings }, ...more });
const tuning = (parameters: object) => ({ before: pooler({}), after: pooler({ parameters }) });

const reading = (type: string, more: object) => orders({ poolers: { ro: { type } }, ...more });
const disabling = (...disabledDefaultServices: string[]) => ({
  overrides: { Cluster: { spec: { managed: { services: { disabledDefaultServices } } } } },
});

export const AUTHENTICATION: Record<string, Kind> = {
  'pg_hba line without an address': {
    says: /pgHba\[0\]: PostgreSQL would not start: has no address before "scram-sha-256"/,
    alike: [
      { ...adding('hostssl all all cert map=staff'), says: /has no address before "cert"/ },
      { ...adding('host all all 10.0.0.0/8'), says: /has no method/ },
      { ...adding('local all all 127.0.0.1/32 md5'), says: /a "local" line has no address/ },
      { ...adding('host all all all scram-sha256'), says: /did you mean "scram-sha-256"/ },
      { after: server({ pg_hba: ['host all'] }), says: /overrides\..*pg_hba\[0\].*has no user/ },
      { after: orders({ pgIdent: ['staff alice'] }), says: /pgIdent\[0\].*lacks a field/ },
    ],
    valid: [
      adding('host all all all scram-sha-256'),
      adding('# for the shop', 'hostssl "my db",app +staff .example.org \\', 'scram-sha-256 # ok'),
      adding('local all all peer'),
    ],
  },
  'pg_hba address without a mask': {
    says: /the address "192.0.2.7" has no mask; for one host, write "192.0.2.7\/32"/,
    alike: [
      { ...adding('host app app 2001:db8::7 md5'), says: /write "2001:db8::7\/128"/ },
      { ...adding('host app app 192.0.2.0/33 md5'), says: /use \/0 to \/32/ },
      { ...adding('host app app db.example.org/24 md5'), says: /has a mask, but no IP address/ },
    ],
    valid: [
      adding('host app app 192.0.2.7/32 md5'),
      adding('host app app 192.0.2.0 255.255.255.0 scram-sha-256'),
    ],
  },
  'pg_hba trust with a LoadBalancer': {
    says: /from 0\.0\.0\.0\/0 need no password: whoever can connect gets in as any role/,
    alike: [
      { ...adding('hostssl app app 10.0.0.0/8 trust'), says: /need no password/ },
      { ...adding('host all all all password'), says: /password in clear text/ },
      { before: hba('hostnossl all all all reject'), after: {}, says: /no longer rejected/ },
      { before: hba('hostssl all all all cert'), after: {}, says: /no longer need a client cert/ },
    ],
    valid: [adding('hostssl all all 0.0.0.0/0 scram-sha-256')],
  },
  'pg_hba rejects everyone': {
    says: /logins of any role to any database are rejected/,
    alike: [
      { ...adding('host app all 0.0.0.0/0 reject'), says: /to app from 0.0.0.0\/0 are rejected/ },
      { ...adding('hostssl all all all cert'), says: /client certificate/ },
      {
        before: hba('host app app all scram-sha-256', 'host all all all reject'),
        after: hba('host all all all reject', 'host app app all scram-sha-256'),
        says: /logins of app to app are rejected/,
      },
    ],
    valid: [
      adding('host all all all scram-sha-256', 'host all all all reject'),
      adding('host replication all all reject'),
    ],
  },
  'pooler parameter with a word for a number': {
    says: /max_client_conn: PgBouncer would not start with "lots"; use a whole number/,
    alike: [
      { ...tuning({ query_timeout: '30s' }), says: /seconds without a unit/ },
      { ...tuning({ log_connections: true }), says: /use 1 for on/ },
      { ...tuning({ client_tls_sslmode: 'required' }), says: /did you mean "require"/ },
      { ...tuning({ auth_type: 'cert' }), says: /set client_tls_sslmode to "verify-full"/ },
    ],
    valid: [
      tuning({ max_client_conn: 1000, default_pool_size: '25' }),
      tuning({ server_idle_timeout: 0.5, log_connections: 0, client_tls_sslmode: 'Prefer' }),
    ],
  },
  'read-only pooler on one instance': {
    says: /"ro" leads only to standbys, and one instance has none/,
    alike: [{ before: reading('r', { instances: 1 }), after: reading('ro', { instances: 1 }) }],
    valid: [
      { before: orders({ instances: 1 }), after: reading('r', { instances: 1 }) },
      { after: reading('ro', {}) },
    ],
  },
  'read-only pooler whose Service is disabled': {
    says: /poolers\.ro\.type: "ro?" connects to the Cluster's Service .*disabledDefaultServices/,
    alike: [{ after: reading('r', disabling('ro', 'r')) }],
    valid: [{ before: orders(disabling('r')), after: reading('ro', disabling('r')) }],
  },
};
