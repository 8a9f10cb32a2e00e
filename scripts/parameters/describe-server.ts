// Starts a server that listens only on a socket of its own, and asks it about its parameters.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';

interface Setting {
  name: string;
  context: string;
  vartype: string;
  unit: string | null;
  min_val: string | null;
  max_val: string | null;
  standard: string | null;
  enumvals: string[] | null;
}

export interface ServerDescription {
  readonly version: string;
  readonly major: number;
  /** Lines of the table, without their majors. */
  readonly rows: readonly string[];
  readonly zones: readonly string[];
}

/** The contrib modules that have parameters. */
const MODULES = `auth_delay auto_explain isn passwordcheck pg_prewarm pg_stat_statements pg_trgm
  plpgsql postgres_fdw`.split(/\s+/);

/** pg_settings lists none of these, so the server is asked about each. */
const SPELLINGS = 'on off true false yes no 1 0 debug info archive hot_standby'.split(' ');

/** pg_settings hides these, though a file may hold them. */
const HIDDEN = [
  'default_with_oids|user|bool||||off||',
  'is_superuser|internal|bool||||off||',
  'role|user|string||||none||',
  'seed|user|real||-1|1|0||',
  'session_authorization|user|string||||?||',
  'ssl_renegotiation_limit|user|integer||0|0|0||',
];

/** Some of conda-forge's builds lack these. The Debian packages in the images have them. */
const ON_DEBIAN: Readonly<Record<string, readonly string[]>> = {
  default_toast_compression: ['lz4'],
  wal_compression: ['lz4', 'zstd'],
  file_copy_method: ['clone'],
  io_method: ['io_uring'],
};

// What initdb writes counts as the default. Its texts depend on the machine, and so are unknown.
const SETTINGS = `SELECT json_agg(s) FROM (
  SELECT lower(name) AS name, context, vartype, unit, min_val, max_val, enumvals, CASE
    WHEN name = 'max_stack_depth' THEN reset_val
    WHEN source <> 'configuration file' THEN boot_val
    WHEN vartype <> 'string' THEN reset_val
  END AS standard FROM pg_settings) s`;

/** `meaningOf` gives what the server makes of a value, or nothing if it refuses it. */
function rowOf(setting: Setting, meaningOf: (value: string) => string | undefined): string {
  const { name, context, vartype, unit, min_val, max_val, standard, enumvals } = setting;
  const listed = enumvals ? [...new Set([...(ON_DEBIAN[name] ?? []), ...enumvals])].sort() : [];
  // The server shows its own value for these, whatever it is given.
  const isDeaf = context === 'internal' || name === 'transaction_isolation';
  const tried = enumvals && !isDeaf ? new Set([...enumvals, ...SPELLINGS]) : [];
  const others = [...tried].flatMap((value) => {
    const meaning = meaningOf(value);
    const isPlain = meaning === value && listed.includes(value);
    return meaning === undefined || isPlain ? [] : [`${value}:${meaning}`];
  });
  // These defaults depend on the build.
  const known = context === 'internal' || standard?.startsWith('FILE:') ? null : standard;
  const cells = [
    name,
    context,
    vartype,
    unit,
    min_val,
    max_val,
    known ?? '?',
    listed,
    others.sort(),
  ];
  return cells.join('|');
}

export function describeServer(programs: string): ServerDescription {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'keelson-parameters-'));
  fs.chmodSync(folder, 0o777);
  const env = { PGDATA: `${folder}/data`, PGHOST: folder, PGUSER: 'postgres', LC_ALL: 'C' };
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
  const options = { ...user, cwd: folder, env, encoding: 'utf8' } as const;
  const file = (program: string): string => path.resolve(programs, program);
  const run = (program: string, ...args: string[]): string =>
    execFileSync(file(program), args, options).trim();
  const ask = (sql: string): string => run('psql', '-XAtc', sql);

  // Only a running server has loaded the modules, and only one that starts takes any parameter.
  const meaningOf = (name: string, value: string): string | undefined => {
    const { status, stdout } = name.includes('.')
      ? spawnSync(file('psql'), ['-XAtqc', `SET ${name} = '${value}'; SHOW ${name}`], options)
      : spawnSync(file('postgres'), ['-C', name, '-c', `${name}=${value}`], options);
    return status === 0 ? stdout.trim() : undefined;
  };

  run('initdb', '-U', 'postgres', '-A', 'trust', '-N', '-E', 'UTF8');
  const start = `-h '' -k ${folder} -c shared_preload_libraries=${MODULES.join(',')}`;
  run('pg_ctl', 'start', '-l', `${folder}/log`, '-o', start);
  try {
    const [version = ''] = ask('SHOW server_version').split(' ');
    const rows = (JSON.parse(ask(SETTINGS)) as Setting[]).map((setting) =>
      rowOf(setting, (value) => meaningOf(setting.name, value)),
    );
    const zones = ask('SELECT lower(name) FROM pg_timezone_names').split('\n');
    return { version, major: parseInt(version), rows: [...rows, ...HIDDEN], zones };
  } finally {
    run('pg_ctl', 'stop', '-m', 'immediate');
    fs.rmSync(folder, { recursive: true });
  }
}
