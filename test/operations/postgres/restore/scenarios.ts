// Each kind of restore, with the rows that it must leave, and the guarantees that all of
// them share.
import { releaseMergedHolds } from '../../../../operations/journal/suspend-gitops';
import type { RestoreRequest } from '../../../../operations/restore-common/flags';
import { isGuarded, isLabelledServing } from '../../../support/cluster/admission';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { recover } from '../../../support/cluster/postgres/archive';
import {
  abort,
  command,
  type File,
  fileWith,
  isDue,
  journalOf,
  pulumiStep,
  restoring,
} from '../../../support/cluster/postgres/entry-points';
import {
  dropOf,
  FOLDER,
  GOOD_TIME,
  lastWal,
  loseEverythingButTheStore,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { rowsOf } from '../../../support/cluster/postgres/server';
import { type Process, run, sessionOn } from '../../../support/cluster/session';
import { broken, type Engine, type RestoreScenario } from '../../../support/sweeps/engine';

export interface Scenario extends RestoreScenario {
  readonly mode: 'switch' | 'in-place' | 'copy' | 'table' | 'back' | 'total loss';
  /** The file as the command finds it, and with the entry committed. */
  readonly before: File;
  readonly after: File;
  /** The Clusters of its namespace when it is over. */
  readonly clusters: readonly string[];
  readonly rows: (k8s: FakeCluster) => number[];
}

const ID = 'undo';
const TO_TIME = { time: GOOD_TIME };
const upTo = (time: number) => (k8s: FakeCluster) => promised(k8s, (commit) => commit.time <= time);

function appended(start: FakeCluster, entry: object, earlier: object[] = []) {
  const before = earlier.length > 0 ? restoring(...earlier) : PLAIN;
  const after = restoring(...earlier, { id: ID, ...entry });
  const viaCommand = command(before, { entry: { id: ID, ...entry } });
  return { start, before, after, viaPulumi: pulumiStep(after), viaCommand, abort: abort(before) };
}

function replacing(mode: 'switch' | 'in-place', tool: 'flux' | 'argo', entry: any) {
  return async (): Promise<Scenario> => ({
    ...appended(await shop(tool), { mode, ...entry }),
    mode,
    clusters: mode === 'switch' ? ['orders', 'orders-undo'] : ['orders'],
    rows: (k8s) => (entry.to === 'latest' ? promised(k8s) : rewoundTo(k8s, GOOD_TIME)),
  });
}

async function beforeTheDrop(): Promise<Scenario> {
  const start = await shop('flux');
  const { id, lsn } = dropOf(start);
  const rows = (k8s: FakeCluster) =>
    promised(k8s, (commit) => commit.lsn < lsn || commit.by === k8s.pg.serving()[0].metadata.uid);
  const entry = { mode: 'in-place', to: { before: id }, rehearse: false };
  return { ...appended(start, entry), mode: 'in-place', clusters: ['orders'], rows };
}

async function copy(): Promise<Scenario> {
  const synchronous = { number: 1, dataDurability: 'preferred' };
  const file = fileWith({}, { synchronous, copyOf: { database: 'orders', id: ID, to: TO_TIME } });
  const entryPoints = {
    viaPulumi: pulumiStep(file),
    viaCommand: command(file),
    abort: abort(file),
  };
  const start = await shop('flux');
  const rows = upTo(Date.parse(GOOD_TIME));
  return {
    mode: 'copy',
    start,
    before: file,
    after: file,
    ...entryPoints,
    clusters: ['staging'],
    rows,
  };
}

async function table(): Promise<Scenario> {
  const request: RestoreRequest = {
    entry: { id: ID, to: TO_TIME },
    table: { name: 'orders', database: 'app' },
  };
  const start = await shop('flux');
  // A table has no entry, so once it is in the journal a bare `keelson restore` stands for it.
  const viaCommand: Process = async (session) => {
    const at = { apiVersion: 'v1', kind: 'ConfigMap' };
    const begun = await session.api.list(at, { namespace: 'shop' });
    return command(PLAIN, begun.length > 0 ? {} : request)(session);
  };
  const viaPulumi: Process = (session) =>
    pulumiStep(PLAIN)(session).then(() => viaCommand(session));
  const files = { before: PLAIN, after: PLAIN };
  return {
    mode: 'table',
    start,
    ...files,
    viaPulumi,
    viaCommand,
    abort: abort(PLAIN),
    neverStands: true,
    clusters: ['orders'],
    rows: promised,
  };
}

async function back(): Promise<Scenario> {
  const first = { id: 'first', to: TO_TIME };
  const scenario = appended(await shop('flux'), { backTo: 'orders' }, [first]);
  const { start, before } = scenario;
  await run(start, pulumiStep(before));
  start.gitops.manage('flux', before.plan.objects);
  await releaseMergedHolds(sessionOn(start), before.plan, async () => true);
  start.recorder.events = [];
  const { uid } = start.pg.cluster('orders').metadata;
  const rows = (k8s: FakeCluster) => promised(k8s, ({ by }) => by === uid);
  return { ...scenario, mode: 'back', clusters: ['orders', 'orders-first'], rows };
}

async function totalLoss(): Promise<Scenario> {
  const start = await shop();
  const archived = start.pg.archive(`${FOLDER}/orders`).wal.at(-1)!.commits.at(-1)!;
  loseEverythingButTheStore(start);
  const entry = { mode: 'in-place', to: 'latest', acceptArchiveEnd: lastWal(start) };
  const rows = (k8s: FakeCluster) => rewoundTo(k8s, new Date(archived.time).toISOString());
  return { ...appended(start, entry), mode: 'total loss', clusters: ['orders'], rows };
}

export const SCENARIOS = {
  'a switch to a time': replacing('switch', 'flux', { to: TO_TIME }),
  'a switch to latest': replacing('switch', 'argo', { to: 'latest' }),
  'an in-place restore to a time': replacing('in-place', 'argo', { to: TO_TIME }),
  'an in-place restore to latest': replacing('in-place', 'flux', { to: 'latest' }),
  'an unrehearsed in-place restore': replacing('in-place', 'flux', {
    to: 'latest',
    rehearse: false,
  }),
  'an in-place restore to before a transaction': beforeTheDrop,
  'a copy': copy,
  'one table': table,
  'going back': back,
  'recovery after total loss': totalLoss,
};

const same = (one: unknown, other: unknown): boolean =>
  JSON.stringify(one) === JSON.stringify(other);
const recordOf = ({ after: { plan } }: Scenario, k8s: FakeCluster) =>
  journalOf(k8s, plan.name, plan.namespace).restores.find(({ id }) => id === ID);
const replaces = ({ mode }: Scenario): boolean => ['switch', 'in-place', 'back'].includes(mode);

/** The names of the Clusters that the namespace's poolers, schedules and Databases follow. */
function liveDependents({ api }: FakeCluster, namespace: string): string[] {
  return ['Pooler', 'ScheduledBackup', 'Database']
    .flatMap((kind) => api.list(kind, { namespace }))
    .map(({ kind, spec }) => `${kind} ${spec.cluster.name}`);
}

function renderedDependents({ plan }: File): string[] {
  return ['Pooler', 'ScheduledBackup', 'Database'].flatMap((kind) =>
    plan.objects
      .filter((object) => object.kind === kind)
      .map(({ spec }: any) => `${kind} ${spec.cluster.name}`),
  );
}

/** What holds at every moment, however the restore ends. */
function safety(scenario: Scenario, k8s: FakeCluster): Record<string, unknown> {
  const { mode, start } = scenario;
  const { events } = k8s.recorder;
  const real = events.filter(({ name }) => !name.includes('scratch'));
  const served = (uid: string) => k8s.pg.acknowledged.some(({ by }) => by === uid);
  const purges = real.filter(({ what, uid }) => what === 'deleted' && served(uid));
  const old = start.pg.serving()[0]?.metadata.uid;
  const fences = events.filter(({ what, uid }) => what === 'fenced' && uid === old);
  return {
    ...Object.fromEntries(k8s.recorder.violations.map((rule) => [`never: ${rule}`, false])),
    'no Cluster in service can be deleted': k8s.api
      .list('Cluster')
      .every(
        (cluster) =>
          !isLabelledServing(cluster) || cluster.metadata.deletionTimestamp || isGuarded(cluster),
      ),
    'at most one purge, and only in place': purges.length <= Number(mode === 'in-place'),
    'only the old Cluster is purged': purges.every(({ uid }) => uid === old),
    'a purge follows the archiving of every commit': purges.every((p) => p.unrecoverable === 0),
    'a purge follows the retention of the volumes': purges.every(({ retained }) => retained),
    'the WAL is flushed before a fence':
      mode === 'back' || fences.every(({ walFlushed }) => walFlushed),
    'GitOps is held before a fence or a purge': [...fences, ...purges].every((d) => d.gitopsHeld),
    'the old data is still on its volume': [...start.pg.volumes.keys()].every((name) =>
      k8s.pg.volumes.has(name),
    ),
    'the source of a copy or a table is left alone':
      replaces(scenario) || events.every(({ uid }) => uid !== old),
  };
}

function isBackedUp(k8s: FakeCluster, cluster: any): boolean {
  const recovered = recover(k8s.pg.archive(k8s.pg.writtenPath(cluster)));
  return typeof recovered !== 'string' && recovered.systemId === k8s.pg.serverOf(cluster)?.systemId;
}

/** The guarantees that a finished restore breaks, going by the data. */
export async function brokenByFinish(scenario: Scenario, k8s: FakeCluster): Promise<string[]> {
  const { mode, after, start } = scenario;
  const { name, namespace, history } = after.plan;
  const [serving] = k8s.pg.serving(namespace);
  const creations = k8s.recorder.events.filter(
    (d) => d.what === 'created' && !d.name.includes('scratch'),
  );
  const side = serving && k8s.pg.serverOf(serving)?.log.flatMap((item) => item.sideTable ?? []);
  const table = { name: 'undo.orders', rows: upTo(Date.parse(GOOD_TIME))(k8s) };
  return broken({
    ...safety(scenario, k8s),
    'it is finished': recordOf(scenario, k8s)?.state === 'finished',
    'the right rows are served': same(k8s.pg.rows(name, namespace), scenario.rows(k8s)),
    'the side table is loaded once': same(side, mode === 'table' ? [table] : []),
    'the source keeps every commit': mode !== 'copy' || same(k8s.pg.rows(), promised(k8s)),
    'its Cluster serves': serving?.metadata.name === history.at(-1)!.generation.cluster,
    'every instance is ready': serving?.status.readyInstances === 2,
    'no other Cluster is left': same(k8s.pg.clusterNames(namespace).sort(), scenario.clusters),
    'it recovered once': creations.length === Number(mode !== 'table' && mode !== 'back'),
    'in place, the old Cluster is gone':
      mode !== 'in-place' || serving?.metadata.uid !== start.pg.serving()[0].metadata.uid,
    'poolers and schedules follow': same(liveDependents(k8s, namespace), renderedDependents(after)),
    'its archive can be restored': serving && isBackedUp(k8s, serving),
    'GitOps is held, if a Cluster was replaced':
      Boolean(k8s.gitops.isHeld()) === replaces(scenario),
    'a preview shows no change': (await isDue(sessionOn(k8s), after)) === false,
  });
}

/** The guarantees that an abort breaks, given what its record says. */
export function brokenByAbort(scenario: Scenario, k8s: FakeCluster): string[] {
  const { mode, start, before, after } = scenario;
  const record = recordOf(scenario, k8s);
  const { name, namespace } = after.plan;
  k8s.wait(4);
  if (record?.state === 'finished') {
    return broken({
      ...safety(scenario, k8s),
      'the restore stands': same(k8s.pg.rows(name, namespace), scenario.rows(k8s)),
      'poolers and schedules follow': same(
        liveDependents(k8s, namespace),
        renderedDependents(after),
      ),
      'GitOps is held, if a Cluster was replaced':
        Boolean(k8s.gitops.isHeld()) === replaces(scenario),
    });
  }
  const old = start.pg.serving()[0]?.metadata.uid;
  const gone = !k8s.api.list('Cluster').some(({ metadata }) => metadata.uid === old);
  const common = { ...safety(scenario, k8s), 'it is aborted': record?.state === 'aborted' };
  if (gone) {
    const retained = [...k8s.pg.volumes.values()].map(({ log }) => rowsOf(log));
    return broken({
      ...common,
      'no Cluster is left': k8s.pg.clusterNames().length === 0,
      'every commit is on a retained volume':
        mode === 'total loss' || retained.some((rows) => same(rows, promised(k8s))),
      'it says that nothing serves':
        mode === 'total loss' || record?.outcome?.includes('NO Cluster serves'),
      'GitOps stays held': k8s.gitops.isHeld() !== false,
    });
  }
  const rows = mode === 'back' ? rewoundTo(k8s, GOOD_TIME) : promised(k8s);
  const awake = [...k8s.pg.volumes.values()].filter(({ process }) => process === 'primary');
  const policies = k8s.api.list('PersistentVolume').map(({ spec }) => spec);
  return broken({
    ...common,
    'the old Cluster serves': k8s.pg.serving()[0]?.metadata.uid === old,
    'no commit is lost': same(k8s.pg.rows(), rows),
    'no Cluster is added': same(k8s.pg.clusterNames(), start.pg.clusterNames()),
    'no copy is left': k8s.pg.clusterNames('staging').length === 0,
    'no other server runs': awake.length === 1,
    'poolers and schedules are as before':
      mode === 'copy' || same(liveDependents(k8s, 'shop'), renderedDependents(before)),
    'volumes are reclaimed as before': policies.every(
      (spec) => spec.persistentVolumeReclaimPolicy === 'Delete',
    ),
    'GitOps is resumed': k8s.gitops.isHeld() === false,
    'no hold is on record': journalOf(k8s).holds.length === 0,
  });
}

export const ENGINE: Engine<Scenario> = {
  scenarios: SCENARIOS,
  stateOf: ({ after: { plan } }, k8s) =>
    journalOf(k8s, plan.name, plan.namespace).restores.at(-1)?.state,
  brokenByFinish,
  brokenByAbort,
  kills: {
    of: ({ viaCommand }) => viaCommand,
    // After one call is before the next, so every gap between two calls gets both entry points.
    afterReads: true,
    resume: ({ viaPulumi, viaCommand }, { side }) => (side === 'before' ? viaPulumi : viaCommand),
    moreThan: 100,
  },
  aborts: { everyNthRead: 1, moreThan: 50, killedToo: true },
  races: {
    seeds: { twoRuns: 6, abort: 20, apiErrors: 8 },
    randomStarts: true,
    // A delete follows each of these.
    stalledReads: /^list (Pooler|ScheduledBackup|Database)$/,
    settleSeconds: 3,
  },
};
