import type { Construct } from 'constructs';
import { GeneratedSecret, S3_KEYS } from '../../constructs/base/generated-secret';
import { EtcdCluster, rootSecretName } from '../../constructs/etcd/etcd-cluster';
import { EtcdDrillSchedule } from '../../constructs/etcd/etcd-drill-schedule';
import type { EtcdClusterProps, EtcdStorage } from '../../constructs/etcd/etcd-props';
import { EtcdSnapshotSchedule } from '../../constructs/etcd/etcd-snapshot-schedule';
import { runsAfter, toSixFields } from '../../core/cron';
import type { DrillJob, SnapshotFolder, SnapshotJob } from '../../upstream/etcd/etcd-manifest';
import type { EtcdPlan } from '../plans/etcd-plan';
import type { Unit } from '../plans/rendering';
import { commandImageOf, etcdImageOf } from '../platform/etcd-images';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import type { ResolvedEtcd } from '../stores/etcd-history';
import { defaultStorageClass } from '../stores/storage';
import { imagePull } from '../units/images';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

function snapshotJob(environment: Environment, own: ResolvedEtcd): SnapshotJob | undefined {
  const { namespace, backup } = own.settings;
  if (!backup || !own.backup) return undefined;
  return {
    version: 1,
    environment: environment.name,
    name: own.name,
    namespace,
    folder: own.backup.folder,
    ...(backup.keep && { keep: backup.keep }),
    pinned: own.pinned,
  };
}

/** A copy holds its source's users, so a password generated for it would open nothing. */
function authOf({ etcd }: Environment, name: string): EtcdClusterProps['auth'] {
  const { auth, copyOf } = entryOf(etcd, name);
  const source = copyOf && entryOf(etcd, copyOf.etcd);
  if (!auth) return undefined;
  if (auth.rootPassword !== 'generated' || !copyOf || !source?.auth) return auth;
  const secret = rootSecretName(copyOf.etcd, source.auth.rootPassword);
  return { rootPassword: { copyOf: { namespace: source.namespace, name: secret } } };
}

function drillJob(environment: Environment, own: ResolvedEtcd, folder: SnapshotFolder): DrillJob {
  const { name, settings } = own;
  const auth = authOf(environment, name);
  return {
    version: 1,
    environment: environment.name,
    name,
    namespace: settings.namespace,
    folder,
    commandImage: commandImageOf(environment),
    etcdImage: etcdImageOf(environment, settings.version),
    imagePull: imagePull(environment),
    rootSecret: auth && rootSecretName(name, auth.rootPassword),
    objectives: settings.objectives,
  };
}

/** Every day, half an hour after the time of a day's first snapshot. */
function drillSchedule(snapshots: string): string {
  const [first = 0] = runsAfter(toSixFields(snapshots), new Date(Date.UTC(2024, 0) - 1000), 1);
  const time = new Date(Number(first) + 30 * 60_000);
  return `${time.getUTCMinutes()} ${time.getUTCHours()} * * *`;
}

function storageOf(environment: Environment, storage: EtcdStorage): EtcdStorage {
  if (storage.medium) return storage;
  return { ...storage, storageClass: storage.storageClass ?? defaultStorageClass(environment) };
}

function addStoreKeys(scope: Construct, cluster: EtcdCluster, { places }: ResolvedEtcd): void {
  const { namespace, labels } = cluster;
  const keys = Object.values(S3_KEYS);
  const secrets = new Map(
    places.map(({ folder, keysFrom }) => [folder.credentialsSecret, keysFrom]),
  );
  for (const [name, from] of secrets) {
    const recipe = from
      ? ({ kind: 'copy', from, keys } as const)
      : ({ kind: 'external', keys } as const);
    new GeneratedSecret(scope, `Keys-${name}`, { name, namespace, labels, recipe });
  }
}

function dependencies({ settings: { tls, copyOf }, places }: ResolvedEtcd): string[] {
  return [
    UNIT_NAMES.namespaces,
    UNIT_NAMES.volumes,
    UNIT_NAMES.etcdOperator,
    UNIT_NAMES.admission,
    UNIT_NAMES.objects,
    ...(tls?.kind === 'cert-manager' ? [UNIT_NAMES.certManager] : []),
    ...places.flatMap(({ storeName }) => (storeName ? [UNIT_NAMES.store(storeName)] : [])),
    ...(copyOf ? [UNIT_NAMES.etcd(copyOf.etcd)] : []),
  ];
}

export function addEtcd(builder: UnitBuilder, own: ResolvedEtcd): void {
  const { environment } = builder;
  const { name, settings, history } = own;
  const { protect, overrides, backup } = settings;
  const unit = { name: UNIT_NAMES.etcd(name), path: `etcd.${name}`, protect, overrides };
  builder.add({ ...unit, role: 'etcd', dependsOn: dependencies(own) }, (chart) => {
    const cluster = new EtcdCluster(chart, 'Cluster', {
      ...settings,
      name,
      storage: storageOf(environment, settings.storage),
      auth: authOf(environment, name),
      restoredFrom: history.at(-1),
      imagePull: imagePull(environment),
      clusterDomain: environment.target.clusterDomain,
    });
    addStoreKeys(chart, cluster, own);
    const job = snapshotJob(environment, own);
    if (!job || !backup) return;
    new EtcdSnapshotSchedule(chart, 'Snapshots', {
      job,
      schedule: backup.schedule,
      image: commandImageOf(environment),
      imagePull: imagePull(environment),
    });
    if (!settings.drill) return;
    new EtcdDrillSchedule(chart, 'Drills', {
      job: drillJob(environment, own, job.folder),
      schedule: drillSchedule(backup.schedule),
    });
  });
}

export function etcdPlan(environment: Environment, own: ResolvedEtcd, unit?: Unit): EtcdPlan {
  const { name, settings, history } = own;
  const snapshots = snapshotJob(environment, own);
  return {
    kind: 'etcd',
    environment: environment.name,
    name,
    namespace: settings.namespace,
    history,
    snapshots,
    objectives: settings.objectives,
    guardsStart: environment.admissionPolicy && snapshots !== undefined,
    commandImage: snapshots || history.length > 0 ? commandImageOf(environment) : undefined,
    etcdImage: etcdImageOf(environment, settings.version),
    imagePull: imagePull(environment),
    objects: unit?.objects ?? [],
    secrets: unit?.secrets ?? [],
  };
}
