import { merge } from '../../core/merge';
import { quantity } from '../../core/quantity';
import { requireNotBeingDeleted } from '../restore-common/lifecycle';
import { foreignCluster, scratchName } from '../restore-common/marked-objects';
import { claimsOf, requireRetainable } from '../restore-common/volumes';
import { Failure } from '../session/failure';
import { plannedEtcd } from '../session/plan';
import type { Examination } from '../session/snapshot-store';
import { isOfGeneration } from './assess';
import { backupsCommand } from './backups';
import { requireNoSnapshotOf } from './lost-cluster';
import type { LiveEtcd } from './member-pods';
import { restoredManifest } from './recover';
import { unreachedRevision } from './revision';
import type { EtcdRun, EtcdStep } from './run';

const minor = (version: string): string => version.split('.', 2).join('.');

type Whole = Exclude<Examination, { fault: string }>;

/** A snapshot that is whole, and that this spec can run. */
function requireUsable({ plan, change }: EtcdRun, found: Examination): Whole {
  const { snapshot: name, mode } = change;
  const { spec } = plannedEtcd(plan);
  const others =
    mode === 'copy' ? 'name another in "copyOf"' : `${backupsCommand(plan)} lists the others`;
  const refuse = (fault: string): Failure =>
    new Failure('BadSnapshot', `snapshot ${name} cannot be restored: ${fault}; ${others}`);
  if ('fault' in found) throw refuse(found.fault);
  const { facts, record } = found;
  if (record && record.checksum !== facts.checksum)
    throw refuse('it is not the object that was recorded under that name');
  if (record && minor(record.etcdVersion) !== minor(spec.version)) {
    const fault = `snapshot ${name} is of etcd ${record.etcdVersion}, not ${minor(spec.version)}`;
    throw new Failure('WrongMajorVersion', `${fault}; set "version" to match for the restore`);
  }
  if (record?.auth && !spec.auth?.enabled) {
    throw new Failure(
      'VerifyFailed',
      `snapshot ${name} has authentication on; turn on "auth", with the root password of that time`,
    );
  }
  // A member that joins or defragments holds two copies of the database.
  if (2 * facts.bytes > (quantity(spec.storage?.size) ?? Infinity)) {
    throw new Failure(
      'NoCapacity',
      `snapshot ${name} has ${facts.bytes} bytes, and needs twice that; raise "storage"`,
    );
  }
  const quota = spec.options?.quotaBackendBytes || 2 * 2 ** 30;
  if (facts.bytes > quota) {
    throw new Failure(
      'NoCapacity',
      `snapshot ${name} is over the quota of ${quota} bytes, so it would refuse writes; raise that`,
    );
  }
  return found;
}

async function examine(run: EtcdRun): Promise<Whole> {
  const { session, plan, change } = run;
  const found = await session.snapshots(plan, change.source).examine(change.snapshot);
  return requireUsable(run, found);
}

/** A claim that would not go with the old cluster would stop the restore once that is deleted. */
async function requireNoRemains(run: EtcdRun, old?: LiveEtcd): Promise<void> {
  const claims = await claimsOf(run, run.plan.name);
  const claim = claims.find(({ metadata }) => !old || !metadata.ownerReferences?.length);
  if (claim) {
    const fault = `claim ${claim.metadata.name} is left from an earlier ${run.plan.name}`;
    throw new Failure(
      'ForeignCluster',
      `${fault}; it may hold newer data, so retain its volume before you delete it`,
    );
  }
}

/** All that can be known without writing anything. Resolves to what it found, in words. */
export async function inspectEtcd(run: EtcdRun): Promise<string> {
  const { session, plan, change } = run;
  const old = await run.cluster(plan.name);
  if (old && (change.mode === 'copy' || !isOfGeneration(old, plan, plan.history.at(-2))))
    throw foreignCluster(old, 'find out whose it is');
  requireNotBeingDeleted(old);
  const { facts, lastChange, record } = await examine(run);
  const { checksum, revision, keys } = facts;
  run.record = {
    ...run.record,
    old: old && { name: plan.name, uid: old.metadata.uid },
    expected: { checksum, revision, keys, lastChange, auth: record?.auth },
    revision: await unreachedRevision(run, record ?? facts, old),
  };
  await requireNoRemains(run, old);
  await (old ? requireRetainable(run) : requireNoSnapshotOf(session, plan, change.id));
  const scratch = merge(restoredManifest(run), { metadata: { name: scratchName(run) } });
  await session.api.create(scratch, { dryRun: true });
  return `snapshot ${change.snapshot} is whole, with ${keys} keys at revision ${revision}`;
}

export const preflight: EtcdStep = {
  name: 'preflight',
  says: 'checking the snapshot and the cluster',
  async act(run) {
    run.session.progress(await inspectEtcd(run));
    await run.save({});
  },
};

/** Hours may have passed since the preflight. */
export async function requireSameSnapshot(run: EtcdRun): Promise<void> {
  if ((await examine(run)).facts.checksum === run.record.expected?.checksum) return;
  throw new Failure(
    'BadSnapshot',
    `snapshot ${run.change.snapshot} changed since it was rehearsed; abort, and start again`,
  );
}
