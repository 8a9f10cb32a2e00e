import type { ClusterApi, PodRef } from '../../kubernetes/api';
import type { Catalogs, Slot, Subscription, SubscriptionRef } from '../../session/catalogs';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import { runScript } from './analytics-sql';
import { block, CONNECTABLE, outputOf, PSQL, sqlName, sqlNames, sqlText } from './psql';
import { dropUserMapping } from './revoke-writes';

const SUBSCRIPTIONS = `SELECT datname AS database, subname AS name, subenabled AS enabled
  FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
  WHERE subslotname IS NOT NULL ORDER BY 1, 2`;

interface Reloadable {
  readonly oid: string;
  readonly name: string;
  readonly tables: readonly string[];
  readonly twoPhase?: boolean;
}

const RELOADABLE = `SELECT s.oid, quote_ident(subname) AS name,
    ARRAY(SELECT srrelid::regclass::text FROM pg_subscription_rel WHERE srsubid = s.oid) AS tables,
    to_jsonb(s) ->> 'subtwophasestate' = 'e' AS "twoPhase"
  FROM pg_subscription s JOIN pg_database d ON d.oid = subdbid
  WHERE subslotname IS NOT NULL AND datname = current_database() ORDER BY 1`;

// Through JSON, since each major has other columns.
const SLOTS = `SELECT slot_name AS name, database, plugin, confirmed_flush_lsn AS confirmed,
    whole -> 'two_phase' AS "twoPhase", whole -> 'failover' AS failover,
    wal_status = 'lost' OR whole @> '{"conflicting": true}' AS invalid
  FROM pg_replication_slots slot, to_jsonb(slot) whole WHERE NOT temporary ORDER BY 1`;

// By the size of its file, which needs no lock on the table.
const UNLOGGED = `SELECT oid::regclass::text AS name FROM pg_class
  WHERE relpersistence = 'u' AND relkind = 'r'
    AND (pg_stat_file(pg_relation_filepath(oid), true)).size > 0 ORDER BY 1`;

const LOGINS = `SELECT rolname AS name, rolpassword AS password, rolcanlogin AS login,
  coalesce(rolvaliduntil, 'infinity') AS until FROM pg_authid`;

const STOP_JOBS = block(`DECLARE timescale regnamespace := (
    SELECT extnamespace FROM pg_extension WHERE extname = 'timescaledb');
  BEGIN
  IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
    UPDATE cron.job SET active = false;
  END IF;
  -- Its own policies touch nothing but this database.
  IF timescale IS NOT NULL THEN
    EXECUTE format($$SELECT %s.alter_job(job_id, scheduled => false)
      FROM timescaledb_information.jobs WHERE proc_schema !~ '^_timescaledb'$$, timescale);
  END IF;
END`);

const DROP_USER_MAPPINGS = `SELECT ${dropUserMapping('m')} FROM pg_user_mappings m \\gexec`;

export class PsqlCatalogs implements Catalogs {
  constructor(private readonly api: ClusterApi) {}

  subscriptions(pod: PodRef): Promise<Subscription[]> {
    return this.rows(pod, SUBSCRIPTIONS);
  }

  async setEnabled(pod: PodRef, all: readonly SubscriptionRef[], on: boolean): Promise<void> {
    for (const { database, name } of all) {
      const sql = `SELECT format('ALTER SUBSCRIPTION %I ${on ? 'ENABLE' : 'DISABLE'}', subname)
        FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
        WHERE subname = ${sqlText(name)} AND datname = current_database() \\gexec`;
      await this.run(pod, sql, database);
    }
  }

  async reloadSql(pod: PodRef, database: string): Promise<string[]> {
    const found = await this.rows<Reloadable>(pod, RELOADABLE, database);
    if (found.some(({ twoPhase }) => twoPhase)) return [];
    const tables = [...new Set(found.flatMap((item) => item.tables))];
    // A refresh copies only the tables that the subscription does not know.
    const reset = [
      ...(tables.length > 0 ? [`TRUNCATE ${tables.join(', ')}`] : []),
      `DELETE FROM pg_subscription_rel WHERE srsubid IN (${found.map(({ oid }) => oid).join(', ')})`,
      ...found.map(({ name }) => `ALTER SUBSCRIPTION ${name} ENABLE`),
    ];
    const refresh = found.map(({ name }) => `ALTER SUBSCRIPTION ${name} REFRESH PUBLICATION`);
    return [reset.join('; '), ...refresh];
  }

  slots(pod: PodRef): Promise<Slot[]> {
    return this.rows(pod, SLOTS);
  }

  async copySlot(primary: PodRef, standby: PodRef, slot: Slot): Promise<void> {
    const { database, plugin, confirmed, twoPhase = false } = slot;
    const name = sqlText(slot.name);
    if (!(await this.slots(standby)).some((other) => other.name === slot.name)) {
      const create = plugin
        ? `pg_create_logical_replication_slot(${name}, ${sqlText(plugin)}, false, ${twoPhase})`
        : `pg_create_physical_replication_slot(${name}, true)`;
      // A logical slot starts at a record of the running transactions, which only a primary writes.
      let waiting = true;
      const created = this.run(
        standby,
        `SET statement_timeout = '5min'; SELECT ${create};`,
        database,
      ).finally(() => (waiting = false));
      const logSnapshots = async (): Promise<void> => {
        while (waiting && plugin)
          await this.run(
            primary,
            'SELECT pg_sleep(2), pg_log_standby_snapshot(), pg_switch_wal();',
          );
      };
      await Promise.all([created, logSnapshots()]);
    }
    if (!confirmed) return;
    const advance = `SELECT pg_replication_slot_advance(slot_name, ${sqlText(confirmed)})
      FROM pg_replication_slots
      WHERE slot_name = ${name} AND confirmed_flush_lsn < ${sqlText(confirmed)};`;
    await this.run(standby, advance, database);
  }

  async setFailover(pod: PodRef, { database, name }: SubscriptionRef): Promise<void> {
    const command = [
      ...['env', `PGDATABASE=${database}`, ...PSQL, '--dbname=replication=database'],
      `--command=ALTER_REPLICATION_SLOT ${sqlName(name)} (FAILOVER true)`,
    ];
    outputOf(await this.api.exec(pod, POSTGRES_CONTAINER, command), pod);
  }

  async dropSlots(pod: PodRef, names: readonly string[]): Promise<void> {
    await this.run(
      pod,
      `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
       WHERE slot_name = ANY (${sqlNames(names)});`,
    );
  }

  async unloggedTables(pod: PodRef): Promise<string[]> {
    const found: string[] = [];
    for (const database of await this.databases(pod)) {
      const list = (): Promise<{ name: string }[]> => this.rows(pod, UNLOGGED, database);
      // A damaged database is a reason to restore, and must not prevent it. It counts as damaged if
      // the query fails twice while the server answers.
      const tables = await list().catch(async () => {
        await this.databases(pod);
        return list().catch(() => [{ name: '*' }]);
      });
      found.push(...tables.map(({ name }) => `${database}.${name}`));
    }
    return found;
  }

  async logins(pod: PodRef): Promise<string> {
    return JSON.stringify(await this.rows(pod, LOGINS));
  }

  async setLogins(pod: PodRef, logins: string, except: readonly string[]): Promise<string[]> {
    const script = `BEGIN;
      CREATE TEMPORARY TABLE changed ON COMMIT DROP AS
      SELECT name, given.password, coalesce(given.login, false) AS login,
        coalesce(given.until, restored.until) AS until
      FROM (${LOGINS}) restored LEFT JOIN json_to_recordset(${sqlText(logins)})
        AS given (name name, password text, login boolean, until timestamptz) USING (name)
      WHERE name <> ALL (${sqlNames(except)}) AND name !~ '^(pg|cnpg)_'
        AND (given.password, coalesce(given.login, false), coalesce(given.until, restored.until))
          IS DISTINCT FROM (restored.password, restored.login, restored.until);
      SELECT format('ALTER ROLE %I %s PASSWORD %L VALID UNTIL %L', name,
        CASE WHEN login THEN 'LOGIN' ELSE 'NOLOGIN' END, password, until) FROM changed \\gexec
      SELECT coalesce(json_agg(name ORDER BY name), '[]') FROM changed;
      COMMIT;`;
    return JSON.parse(await this.run(pod, script)) as string[];
  }

  async detach(pod: PodRef): Promise<void> {
    // Without its slot's name, dropping it here leaves the source's slot alone.
    await this.run(
      pod,
      "UPDATE pg_subscription SET subenabled = false, subslotname = NULL, subconninfo = '';",
    );
    for (const database of await this.databases(pod)) await this.run(pod, STOP_JOBS, database);
  }

  async removeCredentials(pod: PodRef, except: readonly string[]): Promise<void> {
    await this.run(
      pod,
      `SELECT format('ALTER ROLE %I PASSWORD NULL', rolname) FROM pg_authid
       WHERE rolpassword IS NOT NULL AND rolname <> ALL (${sqlNames(except)}) \\gexec`,
    );
    for (const database of await this.databases(pod))
      await this.run(pod, DROP_USER_MAPPINGS, database);
  }

  private async databases(pod: PodRef): Promise<string[]> {
    const query = `SELECT datname AS name FROM pg_database WHERE ${CONNECTABLE} ORDER BY 1`;
    return (await this.rows<{ name: string }>(pod, query)).map(({ name }) => name);
  }

  private async rows<Row>(pod: PodRef, query: string, database?: string): Promise<Row[]> {
    const json = `SELECT json_strip_nulls(coalesce(json_agg(found), '[]')) FROM (${query}) found;`;
    return JSON.parse(await this.run(pod, json, database)) as Row[];
  }

  /** Does not wait for standbys, since those may be restarting. */
  private async run(pod: PodRef, script: string, database = 'postgres'): Promise<string> {
    const local = `SET synchronous_commit = local;\n${script}`;
    return outputOf(await runScript(this.api, pod, database, local), pod);
  }
}
