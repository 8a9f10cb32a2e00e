// The steps of each kind of restore, in order.
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import type { RestoreRecord } from '../../journal/journal';
import { hasReachedIn } from '../../journal/step-names';
import { holdStep as hold } from '../../journal/suspend-gitops';
import { provide as provideObjects } from '../../restore-common/provide';
import { retain } from '../../restore-common/volumes';
import { plannedCluster } from '../../session/plan';
import { completeOldArchive } from '../archive/before-upgrade';
import { ensureBackup } from '../backup/backup';
import { dependentsPending } from '../backup/readiness';
import { backToFileSizes } from './capacity';
import { followsSource } from './manifests';
import type { Run, Step } from './run';
import { findKept, wake } from './steps/back-to';
import { checkPages, checkRehearsal, checkServing } from './steps/check-pages';
import { checkWal, flushWal } from './steps/check-wal';
import { awaitStandbys, clone } from './steps/clone';
import { hibernate, serve } from './steps/cut-over';
import { drain, fence, fenceDead } from './steps/fence';
import { purge, recheckWal, rehearse, tidy } from './steps/in-place';
import { loadTable } from './steps/load-table';
import { preflight } from './steps/preflight';
import { carryOver, prepare, prepareAfterFence, prepareBeforeFence } from './steps/prepare';
import { promote } from './steps/promote';
import { recover } from './steps/recover';
import { catchUp, checkStandby, prepareStandby } from './steps/standby';
import { applyUndo, awaitDecision, extract } from './steps/undo';
import { testLogins, verify, verifyPromoted } from './steps/verify';

const provide: Step = {
  ...provideObjects,
  async act(run) {
    await provideObjects.act(run);
    // After an upgrade by the tree alone, nothing has done this yet.
    const { source } = run.record;
    if (source) await completeOldArchive(run.session, run.restore.plan, source.serverName);
  },
};

/** The driver stops here, unless it was told to go on. */
const pause: Step = {
  name: 'pause',
  says: 'pausing, so that you can look before it goes on',
  when: ({ recovery, proceed }) => recovery.pause && !proceed,
  act: (run) => run.save({ state: 'paused' }),
};

const verifyBeforeFence: Step = { ...verify, when: (run) => !followsSource(run) };

const firstBackup: Step = {
  name: 'rearm',
  says: 'waiting for every standby, and for the first backup if backups are on',
  async act(run) {
    const { session, restore } = run;
    if (!(await awaitStandbys(run, plannedCluster(restore.plan).spec.instances)))
      await run.note([
        'The Cluster lacks standbys, since PostgreSQL clones none while a page is damaged. ' +
          'Repair that page, and then apply the file again.',
      ]);
    await backToFileSizes(run);
    const cluster = await run.newCluster();
    if (writtenArchive(cluster))
      await run.save({ backup: (await ensureBackup(session, restore.plan, cluster)).id });
    // After going back, a Database may name a role that only the next apply creates.
    if (restore.change.mode !== 'back')
      await run.until({ seconds: 300 }, () => dependentsPending(session, restore.plan));
  },
};

const CHECKING = [provide, preflight, flushWal, checkWal];
const SERVING = [serve, testLogins];

export const PROTOCOLS: Readonly<Record<RestoreRecord['mode'], readonly Step[]>> = {
  switch: [
    ...[...CHECKING, hold, fenceDead],
    ...[recover, verifyBeforeFence, checkStandby, checkPages, pause, clone],
    ...[carryOver, prepareBeforeFence, prepareStandby, catchUp],
    ...[fence, prepareAfterFence, drain, promote, verifyPromoted],
    ...[...SERVING, hibernate, firstBackup, checkServing],
  ],
  'in-place': [
    ...[...CHECKING, hold, fenceDead],
    ...[rehearse, checkRehearsal, pause, tidy],
    ...[carryOver, fence, drain, recheckWal, retain, purge],
    ...[recover, verify, checkPages, prepare, clone, ...SERVING, firstBackup, checkServing],
  ],
  copy: [
    ...[...CHECKING, hold, recover, verify, checkPages],
    ...[prepare, clone, ...SERVING, firstBackup, checkServing],
  ],
  back: [
    ...[provide, findKept, hold, wake, carryOver],
    ...[prepareBeforeFence, fence, prepareAfterFence],
    ...[...SERVING, hibernate, firstBackup],
  ],
  table: [...CHECKING, loadTable, tidy],
  undo: [...CHECKING, extract, awaitDecision, applyUndo, tidy],
};

export const hasReached = hasReachedIn(({ mode }) => PROTOCOLS[mode]);

/** So far it has only looked, so it can be refused, or begun afresh, without a trace. */
export function hasOnlyLooked({ record }: Run): boolean {
  return !record.fenced && [...CHECKING, hold, fenceDead].some(({ name }) => name === record.step);
}
