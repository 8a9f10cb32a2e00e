import type { ClusterApi, CommandResult, PodRef } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import type { LoadedTables } from '../../session/tables';
import type { Undo, UndoPreview, UndoRequest } from '../../session/undo';
import type { RowChanges } from '../../session/wal';
import { runScript, SESSION_OPTIONS, setVariable } from '../sql/analytics-sql';
import { copyTables, createSuperuserReader, EXACT_OPTIONS, READER } from '../sql/copy-table';
import { outputOf } from '../sql/psql';
import { type Destination, DESTINATION_QUERY, requireRoom } from '../sql/table-room';
import { type Described, describeQuery } from './describe';
import { type Extract, extractScript, READ_EXTRACT, WORK } from './extract';
import { postDataSql, preDataSql } from './recreate';
import { tablesOf } from './report';
import {
  applyScript,
  isAppliedSql,
  ONE_AT_A_TIME,
  previewScript,
  type Scripted,
  withMoves,
} from './script';
import { REFUSED, rowCount } from './staging';
import { type Survey, survey } from './survey';

/** Only the first line of an error, since its details may quote a row. */
function complaintOf({ errors }: CommandResult): { state?: string; message: string } {
  const [, state, message = errors.split('\n', 1)[0] ?? ''] =
    /ERROR: +(\w{5}): (.*)/.exec(errors) ?? [];
  return { state, message };
}

/** By SQLSTATE. These say nothing of the transaction: deadlocks, resources, locks, cancellations. */
const PASSING = /^(40|5\d|XX)/;
/** A type's or a function's own words may quote a value, and a failure goes into the journal. */
const MAY_QUOTE = /^(22|P0)/;
const NO_LOCK = '55P03';

export class PsqlUndo implements Undo {
  constructor(private readonly api: ClusterApi) {}

  async extract(pod: PodRef, changes: RowChanges): Promise<string> {
    const named = `SELECT to_json(datname) FROM pg_database WHERE oid = ${changes.database};`;
    const database = changes.database > 0 && (await this.ask<string>(pod, 'postgres', named));
    if (!database) {
      const fault = 'that transaction changed no table, but only what all databases share';
      throw new Failure('TargetUnreachable', `${fault}; use "restore --before" instead`);
    }
    outputOf(await runScript(this.api, pod, database, extractScript(changes)), pod);
    return database;
  }

  async preview(request: UndoRequest): Promise<UndoPreview> {
    const found = await this.survey(request);
    const { targets, obstacles, notices } = found;
    if (obstacles.length > 0) return { tables: tablesOf(targets), obstacles, notices };
    const { scripted } = await this.prepare(request, found);
    const result = await runScript(this.api, request.to, request.database, previewScript(scripted));
    if (!result.succeeded) {
      const { state, message } = complaintOf(result);
      if (!state || PASSING.test(state)) throw this.failure(request, result);
      const obstacle = state === REFUSED ? message : `PostgreSQL refuses it: ${message}`;
      return { tables: tablesOf(targets), obstacles: [obstacle], notices };
    }
    const tables = tablesOf(targets, result.output);
    const moved = withMoves(targets).find(({ qualified }) =>
      tables.some(({ name, conflicts }) => name === qualified && conflicts > 0),
    );
    const unskippable =
      moved &&
      `it moved rows between the partitions of ${moved.lineage.at(-1)}, so the conflicts there cannot be skipped`;
    return { tables, obstacles: unskippable ? [unskippable] : [], notices };
  }

  async apply(request: UndoRequest): Promise<UndoPreview> {
    const found = await this.survey(request);
    const { targets, extract, obstacles, notices } = found;
    if (obstacles.length > 0) throw new Failure('SqlFailed', obstacles.join('; '));
    const { scripted, destination } = await this.prepare(request, found);
    const postData = await postDataSql(this.api, request, extract);
    const script = applyScript(scripted, postData, destination);
    const result = await runScript(this.api, request.to, request.database, script);
    if (!result.succeeded) throw this.failure(request, result);
    return { tables: tablesOf(targets, result.output), obstacles, notices };
  }

  isApplied(pod: PodRef, request: Pick<UndoRequest, 'database' | 'origin'>): Promise<boolean> {
    const script = `BEGIN; ${ONE_AT_A_TIME}\nSELECT to_json((${isAppliedSql(request)}));`;
    return this.ask<boolean>(pod, request.database, script).then(Boolean);
  }

  async loadOldRows(request: UndoRequest): Promise<LoadedTables> {
    const { originals, extract } = await this.survey(request);
    const tables = originals
      .filter(({ number }) =>
        extract.tables.some(
          (table) => table.number === number && table.deleted + table.updated > 0,
        ),
      )
      .map((table) => ({ ...table, rowsIn: `${WORK}.before_${table.number}` }));
    return copyTables(this.api, request.from, request.to, { ...request, tables });
  }

  private async survey({ from, to, database }: UndoRequest): Promise<Survey> {
    const extract = await this.ask<Extract>(from, database, `${READ_EXTRACT};`);
    const originals = await this.ask<Described[]>(from, database, describeQuery(extract.tables));
    return survey(
      extract,
      originals,
      await this.ask<Described[]>(to, database, describeQuery(originals)),
    );
  }

  private async prepare(
    request: UndoRequest,
    found: Survey,
  ): Promise<{ scripted: Scripted; destination: Destination }> {
    const { from, to, database, host, standbys } = request;
    const destination = await this.ask<Destination>(to, database, `${DESTINATION_QUERY};`);
    // Each row is written to a temporary table, and then to its own or to the side schema.
    const sizes = found.targets.map((target) => ({
      rows: rowCount('before', target) + rowCount('after', target),
      bytes: 2 * target.bytes,
    }));
    await requireRoom(this.api, [to, ...standbys], destination, sizes);
    const variables = {
      PGHOST: host,
      PGUSER: READER,
      PGPASSWORD: await createSuperuserReader(this.api, from),
      PGSSLMODE: 'require',
      PGOPTIONS: `${SESSION_OPTIONS} ${EXACT_OPTIONS}`,
    };
    const reader = Object.entries(variables).map(([name, value]) => setVariable(name, value));
    const preData = await preDataSql(this.api, request, found.extract);
    return { scripted: { request, survey: found, reader, preData }, destination };
  }

  private failure({ to, lockSeconds }: UndoRequest, result: CommandResult): Failure {
    if (!result.errors) outputOf(result, to);
    const { state = '', message } = complaintOf(result);
    const said = MAY_QUOTE.test(state)
      ? `a type, check or function refuses one of the old values (SQLSTATE ${state}); use --old-rows`
      : message;
    const fault =
      state === NO_LOCK
        ? `another session held a lock for more than ${lockSeconds} s; let it end, or raise --lock-timeout`
        : said;
    return new Failure('SqlFailed', fault);
  }

  /** The JSON that a script prints last. */
  private async ask<T>(pod: PodRef, database: string, script: string): Promise<T> {
    const output = outputOf(await runScript(this.api, pod, database, script), pod);
    return JSON.parse(output.slice(output.lastIndexOf('\n') + 1) || 'null') as T;
  }
}
