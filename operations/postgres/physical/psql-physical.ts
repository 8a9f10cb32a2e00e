import { ApiError, type ClusterApi, type CommandResult, type PodRef } from '../../kubernetes/api';
import type { Check } from '../../session/checks';
import { Failure } from '../../session/failure';
import type { Physical, PhysicalRequest } from '../../session/physical';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import { runScript } from '../sql/analytics-sql';
import { CONNECTABLE, outputOf, runSql, sqlText } from '../sql/psql';
import { type Finding, parseOutput, resultsOf, BAD_PAGE } from './results';
import { checksScript, INSTALL, START_OR_READ, STOP, UNINSTALL } from './scripts';

const OPEN = `SELECT to_json(ARRAY(SELECT datname FROM pg_database WHERE ${CONNECTABLE} ORDER BY 1))`;
const CLOSED = `SELECT to_json(ARRAY(SELECT datname FROM pg_database
  WHERE NOT datallowconn AND datname <> 'template0' ORDER BY 1))`;
const TOAST = /^([^]*)\.(pg_toast\.pg_toast_\d+)(_index)?$/;

export class PsqlPhysical implements Physical {
  constructor(private readonly api: ClusterApi) {}

  /** After any other error, the results say that amcheck is missing. */
  async install(pod: PodRef): Promise<void> {
    for (const [database, { errors }] of await this.inEach(pod, INSTALL)) {
      if (/ERROR: +XX00[12]/.test(errors))
        throw new Failure('VerifyFailed', `the catalogs of database ${database} are damaged`);
    }
  }

  async run(pod: PodRef, request: PhysicalRequest): Promise<Check[] | number> {
    const script = checksScript(await this.ask(pod, OPEN), request);
    const text = await this.shell(pod, START_OR_READ, script);
    if (text.startsWith('running')) return Number(text.split(' ')[1]);
    const output = parseOutput(text);
    const findings: Finding[] = [];
    for (const finding of output.findings) findings.push(await this.underItsTable(pod, finding));
    return resultsOf({ ...output, findings }, await this.ask(pod, CLOSED));
  }

  async remove(pod: PodRef): Promise<void> {
    await this.shell(pod, STOP);
    for (const result of (await this.inEach(pod, UNINSTALL)).values()) outputOf(result, pod);
  }

  /** Leaves out a database that is too damaged to connect to, which the checks then name. */
  private async inEach(pod: PodRef, script: string): Promise<Map<string, CommandResult>> {
    const results = new Map<string, CommandResult>();
    for (const database of await this.ask(pod, OPEN)) {
      try {
        results.set(database, await runScript(this.api, pod, database, script));
      } catch (error) {
        if (!(error instanceof ApiError) || !BAD_PAGE.test(error.message)) throw error;
      }
    }
    return results;
  }

  /** Nobody knows a table by the name of its TOAST. */
  private async underItsTable(pod: PodRef, finding: Finding): Promise<Finding> {
    const [, database, toast = ''] = TOAST.exec(finding.name) ?? [];
    if (database === undefined) return finding;
    const owner = `SELECT oid::regclass FROM pg_class WHERE reltoastrelid = ${sqlText(toast)}::regclass;`;
    const { succeeded, output } = await runScript(this.api, pod, database, owner);
    return succeeded ? { ...finding, name: `${finding.name} (of ${database}.${output})` } : finding;
  }

  private async ask(pod: PodRef, query: string): Promise<string[]> {
    return JSON.parse(outputOf(await runSql(this.api, pod, 'postgres', query), pod)) as string[];
  }

  private async shell(pod: PodRef, command: string, input?: string): Promise<string> {
    return outputOf(
      await this.api.exec(pod, POSTGRES_CONTAINER, ['sh', '-c', command], input),
      pod,
    );
  }
}
