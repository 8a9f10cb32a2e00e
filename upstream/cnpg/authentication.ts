// What CloudNativePG writes into pg_hba.conf around the user's lines.
import { textAt, valueAt } from '../../core/path';

export const FIRST_HBA_LINES = [
  'local all cnpg_metrics_exporter peer map=cnpg_metrics_exporter',
  'local all all peer map=local',
  'hostssl postgres streaming_replica all cert map=cnpg_streaming_replica',
  'hostssl replication streaming_replica all cert map=cnpg_streaming_replica',
  'hostssl all cnpg_pooler_pgbouncer all cert map=cnpg_pooler_pgbouncer',
];

export const lastHbaLine = (major: number): string =>
  `host all all all ${major < 14 ? 'md5' : 'scram-sha-256'}`;

/**
 * The line for `spec.postgresql.ldap`, which follows the user's. There is none without a way to
 * bind. The name of the password's Secret stands in for the password.
 */
export function ldapHbaLines(ldap: unknown): string[] {
  const at = (path: string): string => textAt(ldap, path) ?? '';
  const [simple, search] = ['bindAsAuth', 'bindSearchAuth'].map((key) => valueAt(ldap, key));
  if (!simple && !search) return [];
  const options = {
    ldapserver: at('server'),
    ldapport: valueAt(ldap, 'port') ? at('port') : undefined,
    ldapscheme: at('scheme') || undefined,
    ldaptls: valueAt(ldap, 'tls') ? '1' : undefined,
    ...(simple
      ? { ldapprefix: at('bindAsAuth.prefix'), ldapsuffix: at('bindAsAuth.suffix') }
      : {
          ldapbasedn: at('bindSearchAuth.baseDN'),
          ldapbinddn: at('bindSearchAuth.bindDN'),
          ldapbindpasswd: ['name', 'key'].map((key) => at(`bindSearchAuth.bindPassword.${key}`)),
          ldapsearchfilter: at('bindSearchAuth.searchFilter') || undefined,
          ldapsearchattribute: at('bindSearchAuth.searchAttribute') || undefined,
        }),
  };
  const written = Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}="${`${value}`.replace(/"/g, '""').replace(/\n/g, '\\\n')}"`);
  return [`host all all 0.0.0.0/0 ldap ${written.join(' ')}`];
}
