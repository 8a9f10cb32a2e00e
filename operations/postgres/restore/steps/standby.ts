// A switch to `latest`: the new Cluster follows the old one as a standby, until it can take over.
import { randomUUID } from 'node:crypto';
import { NEED_RESTART } from '../../../../constructs/postgres/quiet';
import { isFenced } from '../../../../upstream/cnpg/state';
import { parseLsn } from '../../../../upstream/postgres/wal';
import type { LiveCluster, PodRef } from '../../../kubernetes/api';
import { Meter } from '../../../runtime/meter';
import { Advancing, Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import type { ServerState } from '../../../session/postgres';
import { ARCHIVING_SECONDS } from '../../backup/backup';
import { instancesOf, primaryOf, unhealthy } from '../../cluster/pods';
import { watchProgress } from '../../cluster/progress';
import { replayedTo } from '../../cluster/verify';
import { watchReplay } from '../diagnose';
import { consumersSlots, howToAccept, isAccepted, slotLoss } from '../losses';
import { asPlanned, followsSource, outOfService, streamingFrom } from '../manifests';
import type { Run, Step } from '../run';
import { writableOld } from './fence';
import { AS_PRIMARY, isOverridable, override, WITH_ARCHIVE, withoutArchive } from './overrides';
import { hasRestarted } from './prepare';
import { runChecks } from './verify';

/** How long a new commit may take to reach the standby, when it streams and when it does not. */
const STREAMING_SECONDS = 2;
const ARCHIVE_LAG_SECONDS = 30;
const CONSUMER_SECONDS = 120;

/** Waits for as long as the standby's replay moves. */
export function replay(
  run: Run,
  goal: string,
  isThere: (state: ServerState, standby: PodRef) => boolean | Promise<boolean>,
): Promise<void> {
  const explain = watchReplay(run.session);
  const meter = new Meter(run.session.clock);
  let [position, status]: (string | undefined)[] = [];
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
    const doing = `waiting for replay to reach ${goal}`;
    const { point, replayTo } = run.record;
    if (moved && position && point?.extent && meter.isDue()) {
      const start = point.extent.firstSegment * point.extent.segmentBytes;
      const [done, total] = [position, replayTo ?? position].map(
        (it) => Number(parseLsn(it)) - start,
      );
      status = meter.describe({ doing, unit: 'bytes', done: done ?? 0, total });
    }
    const waiting = new (moved ? Advancing : Pending)(status ?? doing, 'MissingWal');
    return explain(cluster, position, waiting);
  });
}

/** As far as the journal demands. */
export function hasReplayedAll({ record }: Run, state: ServerState): boolean {
  return replayedTo(state, record) >= parseLsn(record.replayTo ?? '0/0');
}

export function replayAll(run: Run): Promise<void> {
  return replay(run, run.record.replayTo ?? '0/0', (state) => hasReplayedAll(run, state));
}

export const checkStandby: Step = {
  name: 'check-standby',
  says: 'running your checks on the new Cluster, a standby for now',
  when: followsSource,
  async act(run) {
    await replayAll(run);
    await runChecks(run, await run.newCluster());
  },
};

/** Returns once the standby is only seconds behind, since clients wait for the rest. */
function closeGap(run: Run): Promise<void> {
  const { postgres, clock } = run.session;
  let [before, least] = [Infinity, Infinity];
  return run.until({ ...run.patience, interval: 0 }, async () => {
    const marker = `${run.database.name}/${run.record.id}/${randomUUID()}`;
    await postgres.flushWal(primaryOf(await writableOld(run)), marker);
    const sealedAt = clock.now().getTime();
    await replay(run, 'a new commit', (_state, standby) => postgres.hasMarker(standby, marker));
    const lag = (clock.now().getTime() - sealedAt) / 1000;
    const shrinks = lag < before;
    const gains = lag < least;
    [before, least] = [lag, Math.min(lag, least)];
    if (lag <= (shrinks ? STREAMING_SECONDS : ARCHIVE_LAG_SECONDS)) return undefined;
    return new (gains ? Advancing : Pending)(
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

/** As after a kill in the middle of giving it back. Clients wait, so nothing is prepared again. */
async function isCutOff(run: Run): Promise<boolean> {
  const old = await run.oldCluster();
  return old !== undefined && isFenced(old);
}

export async function subscribes({ session }: Run, pod: PodRef): Promise<boolean> {
  return (await session.catalogs.subscriptions(pod)).some(({ enabled }) => enabled);
}

async function awaitedRestart(run: Run, cluster: LiveCluster): Promise<Pending | undefined> {
  for (const pod of await instancesOf(run.session, cluster)) {
    const { archiveMode, ...state } = await run.session.postgres.state(pod);
    if (!hasRestarted(cluster, state) || (isOverridable(cluster) && archiveMode === 'always'))
      return new Pending(`waiting for ${pod.name} to restart`, 'ClusterUnhealthy');
  }
  return undefined;
}

export const prepareStandby: Step = {
  name: 'prepare-standby',
  says: "restarting the new Cluster with a primary's settings",
  when: followsSource,
  async act(run) {
    if (await isCutOff(run)) return;
    const { session } = run;
    // A server that starts prefers the archive even for WAL that it has on its disk.
    await override(run, { ...AS_PRIMARY, ...withoutArchive(run) });
    const [old, standby] = [await writableOld(run), await run.newCluster()];
    // No worker runs on a standby, but that of a subscription would start with the promotion.
    const workers = (await subscribes(run, primaryOf(standby)))
      ? outOfService(standby)
      : asPlanned(run, NEED_RESTART);
    await session.api.patch(standby, workers);
    await session.api.patch(standby, streamingFrom(run, old, standby));
    const work = watchProgress(session);
    await run.until(run.patience, async () => {
      const cluster = await run.newCluster();
      const waiting = await unhealthy(session, cluster);
      return waiting ? work(cluster, waiting) : awaitedRestart(run, cluster);
    });
  },
};

export const catchUp: Step = {
  name: 'catch-up',
  says: 'letting the new Cluster catch up with the old one',
  when: followsSource,
  async act(run) {
    const { postgres } = run.session;
    if (await isCutOff(run)) return;
    await override(run, WITH_ARCHIVE);
    await closeGap(run);
    await runChecks(run, await run.newCluster());
    await copySlots(run);
    // Both would otherwise write their dirty pages while clients wait.
    await postgres.checkpoint(primaryOf(await writableOld(run)));
    await closeGap(run);
    await postgres.checkpoint(primaryOf(await run.newCluster()));
    await copySlots(run);
    // Or it would turn to the archive as soon as the old primary stops, and be slow to leave it.
    if ((await postgres.state(primaryOf(await run.newCluster()))).streaming)
      await override(run, withoutArchive(run));
    await closeGap(run);
  },
};
