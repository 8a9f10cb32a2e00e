import { allowedBackupAge } from '../../charts/monitoring/monitoring';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { toSixFields } from '../../core/cron';
import { KINDS } from '../../core/manifest';
import { isReady } from '../../health/common';
import { healthOf } from '../../health/etcd';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import type {
  Certificate,
  CronJob,
  EtcdCluster,
  Pod,
  Secret,
} from '../../upstream/kubernetes/objects';
import { newestOf } from '../etcd/backups';
import { compactionAdvice, NOT_COMPACTING, outdatedMembers } from '../etcd/compaction';
import { snapshotOfEarlier, startedAnew, uncheckedStart } from '../etcd/same-cluster';
import { secretValues } from '../kubernetes/live-objects';
import { named } from '../kubernetes/select';
import type { Listed } from '../runtime/inventory';
import { expiryOf } from '../secrets/recipes';
import { plannedEtcd, plannedObjects } from '../session/plan';
import type { Session } from '../session/session';
import { journalOf, OURS, type StatusInput } from './input';
import { restoreFacts } from './restores';
import {
  certificateFacts,
  type Facts,
  hoursSince,
  together,
  unconfirmed,
  unhealthy,
  unprotected,
  unread,
} from './row';

const VOTERS = { ...KINDS.pod, labels: { [ETCD_LABELS.role]: 'voter' } };

function tlsSecrets(plan: EtcdPlan): string[] {
  const { client, peer } = plannedEtcd(plan).spec.tls ?? {};
  const references = [client?.serverSecretRef, client?.operatorClientSecretRef, peer?.secretRef];
  return references.flatMap((reference) => reference?.name ?? []);
}

const isIssued = (plan: EtcdPlan): boolean => plannedObjects(plan, KINDS.certificate).length > 0;

/** Secrets are read only for certificates whose expiry nothing else tells. */
function certificateList(plan: EtcdPlan): Listed {
  return isIssued(plan) ? OURS.etcdCertificates : { ...KINDS.secret, namespace: plan.namespace };
}

export function etcdLists(plan: EtcdPlan): Listed[] {
  const certificates = tlsSecrets(plan).length > 0 ? [certificateList(plan)] : [];
  return [KINDS.etcdCluster, VOTERS, OURS.etcdJournals, OURS.etcdSchedules, ...certificates];
}

function certificates({ inventory, now }: StatusInput, plan: EtcdPlan): Facts {
  const expiry = (name: string): Date | undefined => {
    const source = named(inventory.within(certificateList(plan), plan.namespace), name);
    if (!source) return undefined;
    if (!isIssued(plan)) return expiryOf(secretValues(source as Secret));
    const notAfter = (source as Partial<Certificate>).status?.notAfter;
    return notAfter === undefined ? undefined : new Date(notAfter);
  };
  return certificateFacts(
    tlsSecrets(plan).map((name) => [name, expiry(name)]),
    now,
  );
}

function members({ inventory }: StatusInput, plan: EtcdPlan): Facts {
  const { name, namespace } = plan;
  const clusters = inventory.within<EtcdCluster>(KINDS.etcdCluster, namespace);
  if (!clusters) return unread('its EtcdCluster');
  const cluster = named(clusters, name);
  if (!cluster) return unhealthy('it has no EtcdCluster; deploy it, or finish its restore');
  const voters = inventory
    .within<Pod>(VOTERS, namespace)
    ?.filter((pod) => pod.metadata.labels?.[ETCD_LABELS.cluster] === name && isReady(pod));
  const { state, ready, summary } = healthOf(cluster, voters);
  return together(
    { cluster: name, instances: { ready, wanted: cluster.spec.replicas } },
    !voters && unread('its pods'),
    state !== 'healthy' &&
      unhealthy([summary, uncheckedStart(plan, cluster)].filter(Boolean).join('; ')),
    outdatedMembers(cluster, voters ?? []).length > 0 &&
      unhealthy(`${NOT_COMPACTING}; ${compactionAdvice(plan, cluster)}`),
  );
}

function schedule({ inventory }: StatusInput, plan: EtcdPlan): Facts {
  if (!plan.snapshots) return { wal: 'off' };
  const [planned] = plannedObjects(plan, KINDS.cronJob);
  if (!planned) return { notes: ['its snapshots have no schedule'] };
  const schedules = inventory.within<CronJob>(OURS.etcdSchedules, plan.namespace);
  if (!schedules) return unread('its snapshot schedule');
  const { name } = planned.metadata;
  const live = named(schedules, name);
  return !live || live.spec.suspend ? unprotected(`CronJob ${name} is missing or suspended`) : {};
}

/** Whether the store holds a recent snapshot of this very cluster. */
export async function etcdStoreFacts(
  session: Pick<Session, 'snapshots'>,
  input: StatusInput,
  plan: EtcdPlan,
): Promise<Facts> {
  const clusters = input.inventory.within<EtcdCluster>(KINDS.etcdCluster, plan.namespace);
  const cluster = named(clusters, plan.name);
  if (!cluster || !plan.snapshots) return {};
  const fix = `run "keelson backup ${plan.environment} ${plan.name}"`;
  try {
    const { records } = await session.snapshots(plan, plan.snapshots.folder).list();
    const journal = journalOf(input, plan);
    const earlier = journal && snapshotOfEarlier(cluster, records, journal);
    if (earlier) return unprotected(startedAnew(cluster, earlier, plan.environment).message);
    const lastBackup = newestOf(cluster, records)?.takenAt;
    if (!lastBackup) return unprotected(`the store has no snapshot of it; ${fix}`);
    const [planned] = plannedObjects(plan, KINDS.cronJob) as CronJob[];
    const allowed = planned ? allowedBackupAge(toSixFields(planned.spec.schedule)) : Infinity;
    const age = hoursSince(lastBackup, input.now);
    const old = `its last snapshot is ${Math.floor(age)} hours old, and ${allowed} are allowed`;
    return together({ lastBackup }, age > allowed && unprotected(`${old}; ${fix}`));
  } catch (error) {
    return unconfirmed('its snapshots are unconfirmed', error);
  }
}

export function etcdFacts(input: StatusInput, plan: EtcdPlan): Facts {
  return together(...[members, schedule, certificates, restoreFacts].map((of) => of(input, plan)));
}
