// A real server that archives to a folder, and an undo on it from a copy that is recovered beside it.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { PsqlUndo } from '../../operations/postgres/undo/psql-undo';
import { SIDE_SCHEMA_MARK } from '../../operations/session/tables';
import type { UndoRequest } from '../../operations/session/undo';
import type { TransactionQuery } from '../../operations/session/wal';
import { run, scratchFolder, succeeding } from '../support/process';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';
import { ALL_TIME, readerOf, sourceOf } from './local-wal';

const PROGRAMS = process.env.KEELSON_POSTGRES_BIN;
const SETTINGS =
  'shared_buffers = 16MB\nlog_statement = none\nautovacuum = off\nmin_wal_size = 2MB\nallow_in_place_tablespaces = on\n';

export class UndoLab {
  private readonly folder = scratchFolder();
  readonly archive = path.join(this.folder, 'wal');
  readonly backup = path.join(this.folder, 'backup');
  live!: LocalPostgres;
  private port = 0;
  private copies: LocalPostgres[] = [];

  async start(settings = '', programs = PROGRAMS) {
    fs.mkdirSync(this.archive);
    for (const folder of [this.folder, this.archive]) fs.chmodSync(folder, 0o777);
    this.port = await freePort();
    this.live = new LocalPostgres('live', '127.0.0.3', this.port, programs);
    const archiving = `archive_mode = on\narchive_command = 'cp %p ${this.archive}/new && mv ${this.archive}/new ${this.archive}/%f'`;
    await this.live.start(
      `${SETTINGS}wal_level = logical\n${archiving}\n${settings}`,
      '--wal-segsize=1',
      '--data-checksums',
    );
    const tablespace = "CREATE TABLESPACE other LOCATION ''";
    await this.live.admin(`CREATE ROLE app; CREATE ROLE reader; ${tablespace}`, 'postgres');
  }

  async stop() {
    await this.dropCopies();
    await this.live.stop();
    fs.rmSync(this.folder, { recursive: true });
  }

  get wal() {
    return readerOf(this.archive, localApi([this.live]));
  }

  /** Two databases that start alike, `app` and `control`, and a backup of them. */
  async given(sql: string) {
    await this.dropCopies();
    const fresh = ['app', 'control'].map((name) => `DROP DATABASE IF EXISTS ${name} WITH (FORCE);`);
    const made = `CREATE DATABASE app;\n\\connect app\n${sql};\n\\connect postgres\nCREATE DATABASE control TEMPLATE app;`;
    await this.live.admin(`SET client_min_messages = error; ${fresh.join('')}${made}`, 'postgres');
    fs.rmSync(this.backup, { recursive: true, force: true });
    await this.live.backUp(this.backup);
  }

  async inBoth(sql: string) {
    for (const database of ['app', 'control']) await this.live.admin(sql, database);
  }

  async flush() {
    const segment = await this.live.admin(
      "SELECT pg_walfile_name(pg_logical_emit_message(false, '', '')); SELECT pg_switch_wal() \\gset",
      'postgres',
    );
    await until(`WAL ${segment}`, async () => fs.existsSync(path.join(this.archive, segment)));
  }

  async transactions(query: Partial<TransactionQuery> = {}) {
    await this.flush();
    const asked = { ...ALL_TIME, tables: [], limit: 10, names: this.live.pod, ...query };
    return this.wal.transactions(sourceOf(this.archive, this.backup), asked);
  }

  async now() {
    const time = "to_char(clock_timestamp() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')";
    return `${await this.live.admin(`SELECT ${time}`, 'postgres')}+00:00`;
  }

  /** Commits it in `app` alone. Resolves to its id, as pg_waldump gives it. */
  async accident(sql: string, ending = 'COMMIT', earlier = '') {
    const output = await this.live.admin(
      `${earlier}; BEGIN; SELECT pg_current_wal_insert_lsn() AS start, txid_current() AS xid \\gset\n${sql};\n${ending};\nSELECT :'start', :xid, pg_current_wal_insert_lsn()`,
    );
    const [start, xid, end] = output.split('\n').at(-1)!.split('|');
    await this.flush();
    const options = [
      '--path',
      this.archive,
      '--start',
      start!,
      '--end',
      end!,
      '--rmgr=Transaction',
    ];
    const { stdout } = await run('env', ['pg_waldump', ...options], { env: this.live.env });
    const commit = new RegExp(
      `tx: +${xid}, lsn: (\\S+),.* desc: COMMIT |lsn: (\\S+),.* desc: COMMIT_PREPARED ${xid}:`,
    );
    const [, plain, prepared] = commit.exec(stdout)!;
    return (plain ?? prepared!).replace(/\/0+(?=.)/, '/');
  }

  async recoverBefore(id: string) {
    const copy = new LocalPostgres(
      `copy${this.copies.length}`,
      `127.0.0.${4 + this.copies.length}`,
      this.port,
      PROGRAMS,
    );
    this.copies.push(copy);
    await copy.recover(
      this.backup,
      `${SETTINGS}archive_mode = off\nrestore_command = 'cp ${this.archive}/%f %p'\nrecovery_target_lsn = '${id}'
      recovery_target_inclusive = off\nrecovery_target_action = promote`,
    );
    return copy;
  }

  /** Does what the steps of an undo do, up to its preview. */
  async prepare(id: string, options: Partial<UndoRequest> = {}) {
    await this.flush();
    const [changes, copy] = await Promise.all([
      this.wal.changes(sourceOf(this.archive), id, this.live.pod),
      this.recoverBefore(id),
    ]);
    const undo = new PsqlUndo(localApi([this.live, copy]));
    const request: UndoRequest = {
      ...{ from: copy.pod, to: this.live.pod, host: copy.host, standbys: [] },
      ...{ schema: `undo_${this.copies.length}`, origin: `${SIDE_SCHEMA_MARK}${id}` },
      ...{ skipConflicts: false, lockSeconds: 60, ...options },
      database: await undo.extract(copy.pod, changes),
    };
    const preview = await undo.preview(request);
    return { undo, request, changes, preview, apply: () => undo.apply(request) };
  }

  /** Every definition and row, without side schemas and the values of sequences. */
  async contents(database: string) {
    const options = ['--exclude-schema=undo_*', '--inserts', '--restrict-key=k', database];
    const { stdout } = await succeeding(
      run('env', ['pg_dump', ...options], { env: this.live.env }),
    );
    const statements = stdout.replace(/^(--|SELECT pg_catalog.setval).*\n/gm, '').split(/;\n+/);
    return statements.map((statement) => statement.trim()).sort();
  }

  private async dropCopies() {
    await Promise.all(this.copies.splice(0).map((copy) => copy.stop()));
  }
}
