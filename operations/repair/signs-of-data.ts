// Whether a Cluster may ever have held data. Each sign is independent, and any one is enough.
//
// Three things that look like signs are none. The phase and `targetPrimary` are written before the
// first Job runs. `Initialized` turns true as soon as a claim exists. And a claim for WAL or a
// tablespace is marked ready from its creation.
import type { DatabasePlan } from '../../charts/plans/rendering';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { JOB_ROLE } from '../../upstream/cnpg/names';
import { ARCHIVING } from '../../upstream/cnpg/state';
import { condition } from '../../upstream/kubernetes/conditions';
import type { Backup, Claim, Job, Pod, Volume } from '../../upstream/kubernetes/objects';
import type { Journal } from '../journal/journal';
import type { Live, LiveCluster } from '../kubernetes/api';
import { isOfDatabase } from '../postgres/restore/assess';
import { isOwnedBy } from './repair';

export interface Storage {
  readonly claim: Live<Claim>;
  readonly volume?: Live<Volume>;
}

export interface Traces {
  readonly plan: DatabasePlan;
  readonly isAdopted: boolean;
  readonly cluster: LiveCluster;
  /** Every Cluster and Backup of the namespace. */
  readonly clusters: readonly LiveCluster[];
  readonly backups: readonly Live<Backup>[];
  readonly journal: Journal;
  /** The Cluster's own. */
  readonly pods: readonly Live<Pod>[];
  readonly jobs: readonly Live<Job>[];
  readonly storage: readonly Storage[];
}

type Finding = string | false | undefined;

interface Sign {
  /** What is true when it finds nothing. */
  readonly absent: string;
  find(traces: Traces): readonly Finding[];
}

/** An age that is not known proves nothing. */
const isNoOlder = (object: Live, than: Live): boolean =>
  Date.parse(object.metadata.creationTimestamp ?? '') >=
  Date.parse(than.metadata.creationTimestamp ?? '');

const wasMadeFor = (volume: Live, claim: Live): boolean =>
  volume.metadata.annotations?.['pv.kubernetes.io/provisioned-by'] !== undefined &&
  isNoOlder(volume, claim);

/** What only a running instance reports. */
const REPORTED = [
  'currentPrimary',
  'currentPrimaryTimestamp',
  'readyInstances',
  'timelineID',
  'systemID',
];

function inStatus({ cluster }: Traces): Finding[] {
  const status: Record<string, unknown> = { ...cluster.status };
  return [
    ...REPORTED.map((field) => !!status[field] && `its status has a ${field}`),
    condition(cluster, ARCHIVING) && 'it has tried to archive WAL',
  ];
}

function inPods({ pods, jobs }: Traces): Finding[] {
  return [
    ...pods.map(({ metadata: { name, labels = {} }, status }) => {
      if (labels[LABELS.podRole] === 'pooler') return undefined;
      if (!labels[JOB_ROLE]) return `it has the instance pod ${name}`;
      const isIdle = status?.phase === 'Pending' || status?.phase === 'Failed';
      return !isIdle && `pod ${name} is writing, or has written, its first data`;
    }),
    ...jobs.map(({ metadata, status }) => !!status?.succeeded && `Job ${metadata.name} succeeded`),
  ];
}

function inClaims({ cluster, storage }: Traces): Finding[] {
  return storage.flatMap(({ claim }) => {
    const { name, labels = {}, annotations = {} } = claim.metadata;
    const mark = annotations['cnpg.io/pvcStatus'];
    const isBornReady = ['PG_WAL', 'PG_TABLESPACE'].includes(labels['cnpg.io/pvcRole'] ?? '');
    const isCloned = 'dataSource' in claim.spec || 'dataSourceRef' in claim.spec;
    return [
      !isBornReady && mark !== 'initializing' && `claim ${name} is marked ${mark ?? 'by nobody'}`,
      !isOwnedBy(claim, cluster) && `claim ${name} was not made for this Cluster`,
      !isNoOlder(claim, cluster) && `claim ${name} is older than the Cluster`,
      isCloned && `claim ${name} was filled from a snapshot or another claim`,
    ];
  });
}

function inVolumes({ storage }: Traces): Finding[] {
  return storage.map(({ claim, volume }) => {
    const name = claim.spec.volumeName;
    if (!name) return undefined;
    if (!volume) return `volume ${name} is not there to be examined`;
    const held = volume.metadata.annotations?.[ANNOTATIONS.heldData];
    if (held !== undefined) return `volume ${name} held the data of ${held} before`;
    // Nobody can tell what was on a disk before, so such a one must outlive its claim.
    const isKept = volume.spec.persistentVolumeReclaimPolicy === 'Retain';
    return (
      !wasMadeFor(volume, claim) &&
      !isKept &&
      `volume ${name} was not made for its claim, and would not be retained`
    );
  });
}

function inHistory({ plan, isAdopted, cluster, clusters, backups, journal }: Traces): Finding[] {
  const { name, annotations = {} } = cluster.metadata;
  const { restore, generation, supersededBy } = ANNOTATIONS;
  return [
    isAdopted && 'it was adopted',
    plan.history.some(({ change }) => change) && 'the file gives it "restores" or "copyOf"',
    ...journal.restores.map(
      ({ id, state }) => state !== 'refused' && `its journal has the restore "${id}"`,
    ),
    [restore, generation, supersededBy].some((key) => key in annotations) &&
      'a restore has marked it',
    ...clusters.map(
      (other) =>
        other.metadata.name !== name &&
        isOfDatabase(other, plan) &&
        `the database also has Cluster ${other.metadata.name}`,
    ),
    backups.some(({ spec, status }) => spec.cluster.name === name && status?.backupId) &&
      'it has been backed up',
  ];
}

export const SIGNS: readonly Sign[] = [
  { absent: 'It never had a primary.', find: inStatus },
  { absent: 'It has no instance pod, and no Job of it runs or has succeeded.', find: inPods },
  { absent: 'No claim was ever filled, or is older than the Cluster.', find: inClaims },
  { absent: 'No volume is known to have held data before.', find: inVolumes },
  { absent: 'It was never adopted, restored, copied or backed up.', find: inHistory },
];

export function signsOfData(traces: Traces): string[] {
  return SIGNS.flatMap(({ find }) => find(traces)).filter((found) => typeof found === 'string');
}
