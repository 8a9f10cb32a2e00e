// Real PostgreSQL servers on loopback, each standing in for a CloudNativePG pod.
import * as fs from 'node:fs';
import * as net from 'node:net';
import * as path from 'node:path';
import type { ClusterApi, PodRef } from '../../operations/kubernetes/api';
import { PSQL } from '../../operations/postgres/sql/psql';
import { clock } from '../../operations/runtime/clock';
import { Pending, waitUntil } from '../../operations/runtime/wait';
import { run, type Running, scratchFolder, succeeding } from '../support/process';

export const PASSWORD = `it's a \\ "pass" $word \`x\``;

export const PROGRAMS = path.join(
  process.env.KEELSON_LAB_HOME ?? '/var/tmp/keelson-lab',
  'postgres/bin',
);
const HBA = `local all postgres trust
local replication postgres trust
hostssl all analytics,keelson_carrier,keelson_table_reader 127.0.0.0/8 scram-sha-256
`;

/** PostgreSQL refuses to run as root. */
function asOwner(...command: string[]) {
  const drop = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
  const [program, ...args] = [...(process.getuid?.() === 0 ? drop : []), ...command];
  return succeeding(run(program!, args, { cwd: '/' }));
}

export async function freePort(): Promise<number> {
  const server = net.createServer();
  await new Promise<void>((up) => server.listen(0, '127.0.0.1', up));
  const { port } = server.address() as net.AddressInfo;
  await new Promise((closed) => server.close(closed));
  return port;
}

export function until(what: string, holds: () => Promise<boolean>) {
  return waitUntil(
    { clock, progress: () => {} },
    { seconds: 120, interval: 0.02 },
    async () => (await holds()) || new Pending(`waiting for ${what}`),
  );
}

export class LocalPostgres {
  readonly pod: PodRef;
  readonly folder = scratchFolder();
  readonly data = path.join(this.folder, 'data');

  /** Pods share a port and differ by address, and so do these. */
  constructor(
    readonly name: string,
    readonly host: string,
    private readonly port: number,
    private readonly programs = PROGRAMS,
  ) {
    this.pod = { namespace: 'replica', name: `${name}-1` };
  }

  get env() {
    return {
      PATH: `${this.programs}:${process.env.PATH}`,
      PGHOST: this.folder,
      PGPORT: String(this.port),
      PGUSER: 'postgres',
    };
  }

  async start(settings = '', ...initdbOptions: string[]) {
    fs.chmodSync(this.folder, 0o777);
    const initdb = path.join(this.programs, 'initdb');
    const options = ['-U', 'postgres', '-N', '-E', 'UTF8', '--locale=C', ...initdbOptions];
    await asOwner(initdb, '-D', this.data, ...options);
    await asOwner(
      ...'openssl req -x509 -nodes -subj /CN=local -newkey ec'.split(' '),
      ...['-pkeyopt', 'ec_paramgen_curve:prime256v1'],
      ...['-keyout', `${this.data}/server.key`, '-out', `${this.data}/server.crt`],
    );
    fs.writeFileSync(`${this.data}/pg_hba.conf`, HBA);
    await this.startWith(settings);
  }

  /** From a base backup, until it takes writes. */
  async recover(backup: string, settings: string) {
    fs.chmodSync(this.folder, 0o777);
    await asOwner('cp', '-a', backup, this.data);
    await asOwner('touch', `${this.data}/recovery.signal`);
    await this.startWith(settings);
    const isPromoted = async () =>
      (await this.admin('SELECT pg_is_in_recovery()', 'postgres')) === 'f';
    await until('its promotion', isPromoted);
  }

  backUp(folder: string) {
    const options = ['--checkpoint=fast', '--no-sync', '--wal-method=none', '--no-manifest'];
    const server = ['-h', this.folder, '-p', String(this.port), '-U', 'postgres'];
    return asOwner(path.join(this.programs, 'pg_basebackup'), '-D', folder, ...server, ...options);
  }

  private async startWith(settings: string) {
    fs.appendFileSync(
      `${this.data}/postgresql.conf`,
      `listen_addresses = '${this.host}'
      port = ${this.port}
      unix_socket_directories = '${this.folder}'
      cluster_name = '${this.name}'
      max_prepared_transactions = 2
      log_statement = all
      ssl = on
      fsync = off
      ${settings}\n`,
    );
    await this.control('start', '-l', `${this.folder}/log`);
  }

  async stop() {
    await this.control('stop', '-m', 'immediate');
    fs.rmSync(this.folder, { recursive: true });
  }

  /** It comes back by crash recovery, which empties unlogged tables. */
  async crash(meanwhile?: () => void) {
    await this.control('stop', '-m', 'immediate');
    meanwhile?.();
    await this.control('start', '-l', `${this.folder}/log`);
  }

  async admin(sql: string, database = 'app') {
    const PGOPTIONS = '-c default_transaction_read_only=off -c statement_timeout=0';
    const env = { ...this.env, PGDATABASE: database, PGOPTIONS };
    return (await succeeding(run('env', PSQL, { env, input: sql }))).stdout.trim();
  }

  /** A session of the analytics user. It stops at its first error. */
  session(sql: string, database = 'app'): Running {
    const login = { PGHOST: this.host, PGUSER: 'analytics', PGPASSWORD: PASSWORD };
    return run('env', PSQL, { env: { ...this.env, ...login, PGDATABASE: database }, input: sql });
  }

  async user(sql: string, database = 'app') {
    return (await succeeding(this.session(sql, database))).stdout.trim();
  }

  private control(...args: string[]) {
    return asOwner(path.join(this.programs, 'pg_ctl'), '-D', this.data, '-s', ...args);
  }
}

export interface Call {
  readonly command: readonly string[];
  readonly input?: string;
  env: NodeJS.ProcessEnv;
}

/** Runs each command here, after `before`, which may hold it up or change its variables. */
export function localApi(servers: LocalPostgres[], before?: (call: Call) => Promise<void> | void) {
  const exec: ClusterApi['exec'] = async (pod, _container, command, input) => {
    const { env } = servers.find((server) => server.pod.name === pod.name)!;
    const call = { command, input, env };
    await before?.(call);
    const { code, stdout, stderr } = await run('env', [...command], { env: call.env, input });
    return { succeeded: code === 0, output: stdout.trim(), errors: stderr.trim() };
  };
  return { exec } as ClusterApi;
}
