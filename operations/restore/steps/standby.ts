// A switch to `latest`: the new Cluster follows the old one as a standby, and takes over from it.
import { randomUUID } from 'node:crypto';
import { NEED_RESTART } from '../../../constructs/quiet';
import { parseLsn } from '../../archive/wal';
import { ARCHIVING_SECONDS } from '../../backup';
import type { PodRef } from '../../cluster/api';
import { Failure } from '../../failure';
import { isFenced, primaryOf } from '../../health';
import type { ServerState } from '../../postgres/postgres';
import { replayedTo } from '../../proofs';
import { Advancing, Pending } from '../../wait';
import { watchReplay } from '../diagnose';
import { consumersSlots, howToAccept, isAccepted, slotLoss } from '../losses';
import { asPlanned, followsSource, streamingFrom } from '../manifests';
import type { Run, Step } from '../run';
import { requireNoNewCommits, writableOld } from './fence';
import { disableSubscriptions, restartPrimary } from './prepare';
import { runChecks } from './verify';

/** How long a new commit may take to reach the standby, when it streams and when it does not. */
const STREAMING_SECONDS = 2;
const ARCHIVE_LAG_SECONDS = 30;
const CONSUMER_SECONDS = 120;

/** Waits for as long as the standby's replay moves. */
function replay(
  run: Run,
  goal: string,
  isThere: (state: ServerState, standby: PodRef) => boolean | Promise<boolean>,
): Promise<void> {
  const explain = watchReplay(run.session);
  let position: string | undefined;
  return run.until({ seconds: ARCHIVING_SECONDS, interval: 0.3 }, async () => {
    const cluster = await run.newCluster();
    const standby = primaryOf(cluster);
    const state = await run.session.postgres.state(standby);
    if (await isThere(state, standby)) return undefined;
    if (!state.inRecovery) {
      const fault = `the new Cluster was promoted before ${goal}`;
      throw new Failure('VerifyFailed', `${fault}; abort, and start again`);
    }
    const moved = position !== state.replayedLsn;
    position = state.replayedLsn;
    const waiting = new (moved ? Advancing : Pending)(
      `waiting for replay to reach ${goal}`,
      'MissingWal',
    );
    return explain(cluster, position, waiting);
  });
}

/** As far as the journal demands. */
function replayAll(run: Run): Promise<void> {
  const { replayTo = '0/0' } = run.record;
  return replay(run, replayTo, (state) => replayedTo(state, run.record) >= parseLsn(replayTo));
}

export const checkStandby: Step = {
  name: 'check-standby',
  says: 'running the checks on the standby, while the old Cluster still serves',
  when: followsSource,
  async act(run) {
    await replayAll(run);
    await runChecks(run, await run.newCluster());
  },
};

/** Returns once the standby is only seconds behind, since clients wait for the rest. */
function closeGap(run: Run): Promise<void> {
  const { postgres, clock } = run.session;
  let before = Infinity;
  return run.until({ ...run.patience, interval: 0 }, async () => {
    const marker = `${run.database.name}/${run.record.id}/${randomUUID()}`;
    await postgres.seal(primaryOf(await writableOld(run)), marker);
    const sealedAt = clock.now().getTime();
    await replay(run, 'a new commit', (_state, standby) => postgres.hasMarker(standby, marker));
    const lag = (clock.now().getTime() - sealedAt) / 1000;
    const shrinks = lag < before;
    before = lag;
    if (lag <= (shrinks ? STREAMING_SECONDS : ARCHIVE_LAG_SECONDS)) return undefined;
    return new Pending(
      `the new Cluster is ${Math.ceil(lag)} s behind`,
      'ClusterUnhealthy',
      'it replays no faster than clients write, so go on at a quieter time',
    );
  });
}

/** A slot can only start at the present, so its consumer must get that far on the old Cluster. */
async function copySlots(run: Run): Promise<void> {
  const { session } = run;
  await run.until({ seconds: CONSUMER_SECONDS }, async () => {
    const [old, standby] = [await writableOld(run), await run.newCluster()];
    const slots = (await consumersSlots(session, old)).filter(
      (slot) => !isAccepted(run, slotLoss(slot)),
    );
    const made = await session.catalogs.slots(primaryOf(standby));
    const unwanted = made.filter(
      ({ name, invalid }) =>
        run.record.slots?.includes(name) && (invalid || !slots.some((slot) => slot.name === name)),
    );
    if (unwanted.length > 0) {
      const names = unwanted.map(({ name }) => name);
      await session.catalogs.dropSlots(primaryOf(standby), names);
    }
    if (slots.length + unwanted.length === 0) return undefined;
    await run.save({
      slots: slots.map(({ name }) => name),
      failoverSlots: slots.filter(({ failover }) => failover).map(({ name }) => name),
    });
    for (const slot of slots)
      await session.catalogs.copySlot(primaryOf(old), primaryOf(standby), slot);

    const copies = await session.catalogs.slots(primaryOf(standby));
    const behind = slots.find(({ name, confirmed = '0/0' }) => {
      const { confirmed: start = '0/0' } = copies.find((copy) => copy.name === name) ?? {};
      return parseLsn(confirmed) < parseLsn(start);
    });
    return (
      behind &&
      new Pending(
        `waiting for the consumer of slot ${behind.name} to catch up`,
        'LossUnconfirmed',
        `start that consumer. To give the slot up instead, ${howToAccept(run, [slotLoss(behind)])}`,
      )
    );
  });
}

/** Once promoted, it would take a publisher's rows while the restore can still be aborted. */
async function requireQuiet({ session }: Run, standby: PodRef): Promise<void> {
  if ((await session.postgres.state(standby)).subscriptionWorkers === 0) return;
  if (!(await session.catalogs.subscriptions(standby)).some(({ enabled }) => enabled)) return;
  const fault = `${standby.name} would follow its subscriptions before it serves`;
  throw new Failure('VerifyFailed', `${fault}; abort, and start again`);
}

export const catchUp: Step = {
  name: 'catch-up',
  says: 'catching up with the old Cluster, while it still serves',
  when: followsSource,
  async act(run) {
    const { api, postgres } = run.session;
    // As after a kill in the middle of giving it back.
    const before = await run.oldCluster();
    if (before && isFenced(before)) return;
    const [old, standby] = [await writableOld(run), await run.newCluster()];
    await api.patch(standby, streamingFrom(run, old, standby));
    await closeGap(run);
    await requireQuiet(run, primaryOf(await run.newCluster()));
    await runChecks(run, await run.newCluster());
    await copySlots(run);
    // Both would otherwise write their dirty pages while clients wait.
    await postgres.checkpoint(primaryOf(await writableOld(run)));
    await closeGap(run);
    await postgres.checkpoint(primaryOf(await run.newCluster()));
    await copySlots(run);
    await closeGap(run);
  },
};

async function requireSlots(run: Run, primary: PodRef): Promise<void> {
  const { slots: names = [], failoverSlots = [] } = run.record;
  const { catalogs } = run.session;
  const slots = names.length > 0 ? await catalogs.slots(primary) : [];
  for (const name of names) {
    const slot = slots.find((item) => item.name === name && !item.invalid);
    if (!slot)
      throw new Failure('VerifyFailed', `the new Cluster has lost its copy of slot ${name}`);
    if (slot.database && failoverSlots.includes(name))
      await catalogs.setFailover(primary, { database: slot.database, name });
  }
}

export const promote: Step = {
  name: 'promote',
  says: 'replaying the last commits and promoting the new Cluster',
  when: followsSource,
  async act(run) {
    const { api, postgres, catalogs } = run.session;
    await requireNoNewCommits(run);
    await replayAll(run);
    const standby = await run.newCluster();
    const primary = primaryOf(standby);
    if (standby.spec.replica?.enabled) {
      // With none to disable first, one restart serves both changes.
      const subscribes = (await catalogs.subscriptions(primary)).some(({ enabled }) => enabled);
      const workers = asPlanned(run, subscribes ? [] : NEED_RESTART);
      await api.patch(standby, { spec: { ...workers.spec, replica: { enabled: false } } });
    }
    await run.until({ seconds: 300, interval: 0.2 }, async () =>
      (await postgres.state(primary)).inRecovery
        ? new Pending('waiting for the promotion', 'ClusterUnhealthy')
        : undefined,
    );
    await disableSubscriptions(run);
    await restartPrimary(run);
    await requireSlots(run, primary);
  },
};
