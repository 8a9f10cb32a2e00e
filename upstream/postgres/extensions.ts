// What well-known extensions need, whatever image holds them.

/** Names of projects and packages that people take for the extension's. */
export const EXTENSION_OF = new Map([
  ['pgvector', 'vector'],
  ['pg_vector', 'vector'],
  ['pgvectorscale', 'vectorscale'],
  ['pgvecto.rs', 'vectors'],
  ['vectorchord', 'vchord'],
  ['timescale', 'timescaledb'],
  ['uuid_ossp', 'uuid-ossp'],
  ['pg_audit', 'pgaudit'],
  ['pg_crypto', 'pgcrypto'],
]);

/** They are only loaded, so `CREATE EXTENSION` does not find them. */
export const ONLY_LIBRARIES = [
  'auth_delay',
  'auto_explain',
  'passwordcheck',
  'pg_failover_slots',
  'pg_partman_bgw',
  'pgoutput',
  'test_decoding',
  'wal2json',
];

/** They work only from a library of their name that the server loads as it starts. */
export const NEED_PRELOADING = [
  'citus',
  'pg_cron',
  'pg_net',
  'pg_qualstats',
  'pg_squeeze',
  'pg_stat_kcache',
  'pg_stat_monitor',
  'pg_stat_statements',
  'pg_wait_sampling',
  'pgaudit',
  'pglogical',
  'timescaledb',
  'vchord',
  'vectors',
];

/** The extensions that must exist before each of these. */
export const REQUIRES = new Map([
  ['earthdistance', ['cube']],
  ['pgrouting', ['postgis']],
  ['postgis_raster', ['postgis']],
  ['postgis_sfcgal', ['postgis']],
  ['postgis_tiger_geocoder', ['postgis', 'fuzzystrmatch']],
  ['postgis_topology', ['postgis']],
  ['vchord', ['vector']],
  ['vectorscale', ['vector']],
]);
