// The physical checks of a restore. They run once: before clients move if that is asked for, else after.
import { UserError } from '../../../../core/problem';
import type { LiveCluster } from '../../../kubernetes/api';
import { retrying } from '../../../runtime/wait';
import { type Check, check, describeChecks } from '../../../session/checks';
import { Failure } from '../../../session/failure';
import { FIRST_WITH_AMCHECK, notChecked, watchChecks } from '../../cluster/check-pages';
import { primaryOf } from '../../cluster/pods';
import { followsSource } from '../manifests';
import type { Run, Step } from '../run';
import { giveUpSnapshot } from '../snapshot-start';
import { rehearses } from './preflight';
import { recoverScratch } from './recover';
import { replay } from './standby';

const comesFirst = ({ recovery }: Run): boolean => recovery.physicalChecks === 'before';
const inRehearsal = (run: Run): boolean => run.record.mode === 'in-place' && rehearses(run);

/** A standby takes no writes, so it gets amcheck from the Cluster that it follows. */
async function writerFor(run: Run, cluster: LiveCluster): Promise<LiveCluster> {
  const old = followsSource(run) && cluster.spec.replica?.enabled && (await run.oldCluster());
  return old || cluster;
}

async function install(run: Run, cluster: LiveCluster, writer: LiveCluster): Promise<void> {
  const { postgres, physical } = run.session;
  await physical.install(primaryOf(writer));
  if (writer === cluster) return;
  const marker = `${run.database.name}/${run.record.id}/${run.record.runner}/amcheck`;
  await postgres.flushWal(primaryOf(writer), marker);
  await replay(run, 'the commit of amcheck', (_state, standby) =>
    postgres.hasMarker(standby, marker),
  );
}

/** What the checks found counts, even if this fails. */
async function removeFrom(run: Run, clusters: readonly LiveCluster[]): Promise<void> {
  const { session } = run;
  for (const cluster of new Set(clusters)) {
    await retrying(session, () => session.physical.remove(primaryOf(cluster))).catch(
      (error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        const left = `the schema keelson_checks_v1 may be left in ${cluster.metadata.name}`;
        session.progress(`${left}; drop it in each database (${error.message})`);
      },
    );
  }
}

export async function checkCluster(run: Run, cluster: LiveCluster, jobs: number): Promise<Check[]> {
  const { session, restore } = run;
  const { major } = restore.plan;
  if (major < FIRST_WITH_AMCHECK) return notChecked(`PostgreSQL ${major} has no pg_amcheck`);
  const writer = await writerFor(run, cluster);
  const watch = watchChecks(session, primaryOf(cluster), { major, jobs });
  // After any other error the step is entered again, and finds the checks still running.
  const outcome = await install(run, cluster, writer)
    .then(() => run.until(run.patience, watch))
    .catch((error: unknown) => {
      if (error instanceof Failure && error.reason !== 'TakenOver') return error;
      throw error;
    });
  await run.confirmLock();
  await removeFrom(run, [cluster, writer]);
  if (outcome instanceof Failure) throw outcome;
  return outcome;
}

/** For an abort. A Cluster that never served is deleted with its checks. */
export async function stopChecks(run: Run): Promise<void> {
  const { record, restore } = run;
  const isBefore = record.step === checkPages.name && followsSource(run);
  if (!isBefore && record.step !== checkServing.name) return;
  const cluster = await (isBefore ? run.oldCluster() : run.ownCluster());
  if (cluster && restore.plan.major >= FIRST_WITH_AMCHECK) await removeFrom(run, [cluster]);
}

async function conclude(run: Run, physicalChecks: Check[]): Promise<void> {
  await run.save({ physicalChecks });
  const gaps = describeChecks(physicalChecks, 'not-possible');
  if (gaps) await run.note([`The restored data is not proved sound. Not checked: ${gaps}.`]);
}

async function requireSound(
  run: Run,
  cluster: LiveCluster,
  madeBy: 'recover' | 'rehearse',
): Promise<void> {
  const checks = await checkCluster(run, cluster, 2);
  const damage = describeChecks(checks, 'failed');
  if (!damage) return conclude(run, checks);
  if (await giveUpSnapshot(run, cluster, damage, madeBy)) return;
  await run.save({ physicalChecks: checks });
  throw new Failure(
    'VerifyFailed',
    `${cluster.metadata.name} holds damaged data (${damage}). Restore from another backup, or ` +
      'put it into service as it is with --physical-checks after',
  );
}

const SAYS = 'reading every table and index';

export const checkRehearsal: Step = {
  name: 'check-rehearsal',
  says: `${SAYS} of the rehearsal`,
  when: (run) => comesFirst(run) && inRehearsal(run),
  act: async (run) => requireSound(run, await recoverScratch(run), 'rehearse'),
};

export const checkPages: Step = {
  name: 'check-pages',
  says: SAYS,
  when: (run) => comesFirst(run) && !inRehearsal(run),
  act: async (run) => requireSound(run, await run.newCluster(), 'recover'),
};

/** Clients have moved, so whatever it finds, the restore stands. */
export const checkServing: Step = {
  name: 'check-serving',
  says: SAYS,
  // The setting may have changed after the earlier step was passed over.
  when: (run) =>
    !comesFirst(run) ||
    (!run.record.physicalChecks && ['rearm', 'check-serving'].includes(run.record.step)),
  async act(run) {
    const checks = await checkCluster(run, await run.newCluster(), 1).catch(
      async (error: unknown) => {
        if (!(error instanceof Failure) || error.reason === 'TakenOver') throw error;
        run.session.progress(error.message);
        return error.reason === 'VerifyFailed'
          ? [check('amcheck', 'failed', error.detail)]
          : notChecked(`the checks did not come to their end (${error.reason})`);
      },
    );
    await conclude(run, checks);
    const damage = describeChecks(checks, 'failed');
    if (damage)
      await run.note([
        `DAMAGED data is in service (${damage}). Rebuild a damaged index with REINDEX. For a ` +
          (run.record.point?.snapshot
            ? 'table, restore again with --no-snapshots.'
            : 'table, restore from another backup.'),
      ]);
  },
};
