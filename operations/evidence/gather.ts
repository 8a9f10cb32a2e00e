// Reads the records and the backups of each database. What fails to be read hides nothing else.
import { runsOnPgro } from '../../charts/plans/declared-replica';
import type { Rendering } from '../../charts/plans/rendering';
import { KEELSON_VERSION } from '../../core/version';
import { listSnapshots } from '../etcd/backups';
import { neededBy } from '../gitops/substitution';
import { openJournal } from '../journal/journal';
import { reportArchives } from '../postgres/manage-archives/report-archives';
import type { StoredRecord } from '../records/format';
import { recordOfRestore } from '../journal/stored-restore';
import { readRecords, type Records } from '../records/store';
import { parseState, readState } from '../replicas/state';
import type { Unread } from '../runtime/inventory';
import { readStores } from '../runtime/read-stores';
import { retrying } from '../runtime/wait';
import { Failure } from '../session/failure';
import { isEtcd, type Plan, plansNamed, isBackedUp } from '../session/plan';
import type { Session } from '../session/session';
import { allowanceOf, replicasOf } from './allowance';
import { assess, endsPeriodWithoutDrill, type Gathered, worstFirst } from './assess';
import type { Allowance, Evidence, Holdings, Period, UnreadPart } from './format';

async function holdingsOf(session: Session, plan: Plan): Promise<Holdings> {
  if (isEtcd(plan)) {
    const { records, doubtful } = await listSnapshots(session, plan);
    const snapshots = records.map(({ name, takenAt, revision, keys }) => ({
      name,
      takenAt,
      revision,
      keys,
    }));
    return { archives: [], snapshots, doubtful };
  }
  const { archives } = await reportArchives(session, plan);
  return { archives: archives.map(({ points, ...rest }) => rest), snapshots: [], doubtful: [] };
}

/** Reaches back to the last drill before the period, since a time without drills starts there. */
async function storedRecords(
  session: Session,
  plan: Plan,
  { since }: Period,
  { seconds }: Allowance,
): Promise<Records> {
  const start = Date.parse(since);
  const recent = await readRecords(session, plan, new Date(start - seconds * 1000));
  const earlier = recent.records.filter(({ endedAt }) => Date.parse(endedAt) <= start);
  if (earlier.some(endsPeriodWithoutDrill)) return recent;
  // A damaged record from long ago must not spoil every later report.
  return { ...recent, records: (await readRecords(session, plan, new Date(0))).records };
}

async function gather(
  session: Session,
  rendering: Rendering,
  plan: Plan,
  period: Period,
): Promise<Gathered> {
  const { api } = session;
  const { name, namespace } = plan;
  const unread: UnreadPart[] = [];
  const attempt = <T>(
    part: UnreadPart['part'],
    what: string,
    read: () => Promise<T>,
  ): Promise<T | undefined> =>
    read().catch((error: Error) => {
      session.progress(`${name}: could not read ${what}: ${error.message}`);
      const reason = error instanceof Failure ? ` (${error.reason})` : '';
      unread.push({ part, why: `Could not read ${what}${reason}.` });
      return undefined;
    });
  const inStore = <T>(read: () => Promise<T>): Promise<T> =>
    // A bucket with a variable left in its name could look empty.
    neededBy(name)(rendering).length > 0
      ? Promise.reject(new Failure('ArchiveUnreadable', "the store's address is not known"))
      : read();

  // The cluster first: a record that moves to the store meanwhile is then read twice, not never.
  const journal = await attempt('journal', 'the journal', () =>
    retrying(session, () => openJournal(api, plan)),
  );
  const inCluster: (StoredRecord | undefined)[] =
    journal?.journal.restores.map(recordOfRestore) ?? [];
  for (const replica of replicasOf(rendering, plan).filter((item) => !runsOnPgro(item))) {
    const state = await attempt('replica', `the state of replica ${replica.key}`, async () =>
      parseState(await retrying(session, () => readState(api, replica))),
    );
    inCluster.push(...(state?.reports.map(({ record }) => record) ?? []));
  }

  const allowance = isBackedUp(plan) ? allowanceOf(rendering, plan) : undefined;
  const stored =
    allowance &&
    (await attempt('records', 'the records in the store', () =>
      inStore(() => storedRecords(session, plan, period, allowance)),
    ));
  for (const why of stored?.unread ?? []) {
    session.progress(`${name}: ${why}`);
    unread.push({ part: 'record', why });
  }
  const holdings =
    allowance &&
    (await attempt('backups', 'the list of backups', () =>
      inStore(() => holdingsOf(session, plan)),
    ));
  return {
    kind: isEtcd(plan) ? 'etcd' : 'postgres',
    ...{ name, namespace, unread, allowance, holdings },
    objectives: 'objectives' in plan ? plan.objectives : undefined,
    records: [...inCluster.filter((record) => record !== undefined), ...(stored?.records ?? [])],
  };
}

/** Changes nothing. `unreadBefore` is what the caller could not read of the environment itself. */
export async function evidenceOf(
  session: Session,
  rendering: Rendering,
  { names = [], since }: { readonly names?: readonly string[]; readonly since: Date },
  unreadBefore: readonly Unread[] = [],
): Promise<Evidence> {
  const period = { since: since.toISOString(), until: session.clock.now().toISOString() };
  for (const { kind, why } of unreadBefore) session.progress(`could not read ${kind}: ${why}`);
  const found = await readStores(plansNamed(rendering, names), async (plan) =>
    assess(await gather(session, rendering, plan, period), period),
  );
  return {
    version: 1,
    environment: rendering.environment.name,
    keelson: KEELSON_VERSION,
    ...period,
    unread: unreadBefore.map(({ kind }) => ({
      part: 'environment',
      why: `Could not read ${kind}.`,
    })),
    databases: [...found.values()].sort(worstFirst),
  };
}
