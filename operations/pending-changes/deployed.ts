// The live objects as one side of a comparison, without what defaults and operators add to them.
import type { Side } from '../../charts/environment/side';
import { diff, type Difference, isOfList } from '../../core/diff';
import {
  describeObject,
  type Fields,
  isKind,
  KINDS,
  type Manifest,
  type ObjectType,
} from '../../core/manifest';
import { merge, unlessEmpty } from '../../core/merge';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { normalize } from '../../core/normalize';
import { fieldsAt, valueAt, withValueAt } from '../../core/path';
import { type ClusterManifest, requestedMajor } from '../../upstream/cnpg/cluster-manifest';
import { ApiError, type Live, type LiveCluster } from '../kubernetes/api';
import { isServing } from '../postgres/cluster/serving';
import { dataMajor, isUpgrading } from '../postgres/cluster/upgrade-need';
import { dueSizeReset } from '../postgres/cluster/volume-sizes';
import { unlistedFields } from '../postgres/restore/adoption';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';

/** The kinds that hold or guard data, each with the fields whose removal must be reported. */
const REVIEWED: readonly (readonly [ObjectType, ...string[]])[] = [
  [
    KINDS.cluster,
    'plugins',
    'externalClusters',
    'walStorage',
    'tablespaces',
    'imageName',
    'imageCatalogRef',
    'postgresUID',
    'postgresGID',
    'postgresql.synchronous',
    'maxSyncReplicas',
    'replica.enabled',
  ],
  [KINDS.objectStore, 'retentionPolicy', 'configuration.endpointURL'],
  [KINDS.database],
  [KINDS.etcdCluster, 'tls', 'auth'],
  [KINDS.cronJob],
  [KINDS.physicalReplica, 'persistentSchemas'],
  [KINDS.serviceAccount],
  [KINDS.namespace],
  [KINDS.claim],
  [KINDS.volume],
];

export function isReviewed(object: Manifest): boolean {
  if (isKind(object, KINDS.serviceAccount)) return LABELS.replica in (object.metadata.labels ?? {});
  return REVIEWED.some(([type]) => isKind(object, type));
}

const isEmpty = (value: unknown): boolean => normalize(value, { empty: true }) === undefined;

const isSet = (value: unknown): boolean => value !== 0 && value !== false && !isEmpty(value);

/** Whether the server added this field as a default, dropped it as empty, or respelt its amount. */
function isMadeByServer(difference: Difference): boolean {
  const { before: live, after: rendered } = difference;
  if (live === undefined) return !isOfList(difference) && isEmpty(rendered);
  if (rendered === undefined) return !isOfList(difference);
  const [one, other] = [live, rendered].map((value) => normalize(value, { quantities: true }));
  return typeof live === 'string' && one === other;
}

/** The live value, in those fields that the rendered one has. */
function within(live: unknown, rendered: unknown): unknown {
  return diff(live, rendered)
    .filter(isMadeByServer)
    .reduce((value, { path, after }) => withValueAt(value, path, after), live);
}

/** The labels and annotations by which rules know what an object is. */
const IDENTIFYING = /^keelson\.dev\/|^app\.kubernetes\.io\/name$/;

function ours(map: Fields = {}, rendered: Fields = {}): Fields | undefined {
  const entries = Object.entries(map).filter(
    ([key]) => key in rendered || (IDENTIFYING.test(key) && key !== ANNOTATIONS.deployedBy),
  );
  return unlessEmpty(Object.fromEntries(entries));
}

function isBeingAdopted(live: Live, rendered: Manifest): boolean {
  const isAdopted = rendered.metadata.annotations?.[ANNOTATIONS.adopted] !== undefined;
  return isAdopted && !(LABELS.database in (live.metadata.labels ?? {}));
}

function asRendered(live: Live, rendered?: Manifest): Manifest {
  const { apiVersion, kind, metadata, spec } = live;
  const [, ...whole] = REVIEWED.find(([type]) => isKind(live, type)) ?? [];
  const shared = rendered ? within(spec, rendered.spec ?? {}) : spec;
  const listed = whole
    .filter((path) => valueAt(shared, path) === undefined && isSet(valueAt(spec, path)))
    .reduce((all, path) => withValueAt(all, path, valueAt(spec, path)), fieldsAt(shared, []));
  // Someone else wrote a Cluster that is being adopted, so the file may have missed any field.
  const kept =
    rendered && isBeingAdopted(live, rendered)
      ? merge(listed, unlistedFields(live as LiveCluster, rendered as ClusterManifest))
      : listed;
  const object = {
    apiVersion,
    kind,
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      labels: ours(metadata.labels, rendered?.metadata.labels),
      annotations: ours(metadata.annotations, rendered?.metadata.annotations),
    },
    spec: unlessEmpty(kept),
  };
  return JSON.parse(JSON.stringify(object)) as Manifest;
}

/** While the data is still of the old major, going back to that major is no downgrade. */
function beforeFailedUpgrade(live: Live, rendered: Manifest): Live {
  if (!isKind(live, KINDS.cluster)) return live;
  const [cluster, wanted] = [live as LiveCluster, rendered as ClusterManifest];
  if (!isUpgrading(cluster) || dataMajor(cluster) !== requestedMajor(wanted)) return live;
  const { imageName, imageCatalogRef, plugins = cluster.spec.plugins } = wanted.spec;
  return { ...cluster, spec: { ...cluster.spec, imageName, imageCatalogRef, plugins } };
}

/** Going back to the size that the claims still have shrinks no volume. */
async function beforeFailedGrowth(session: Session, live: Live, rendered: Manifest): Promise<Live> {
  if (!isKind(live, KINDS.cluster)) return live;
  const [cluster, wanted] = [live as LiveCluster, rendered as ClusterManifest];
  return (await retrying(session, () => dueSizeReset(session, cluster, wanted)))?.cluster ?? live;
}

/** A switch renames the Cluster, so Clusters are matched by their database. */
function identityOf(object: Manifest): string {
  const { namespace, labels = {} } = object.metadata;
  const database = isKind(object, KINDS.cluster) && labels[LABELS.database];
  return database ? `database ${namespace}/${database}` : describeObject(object);
}

/** Superseded and scratch Clusters are no longer, or never were, what the file describes. */
function isCurrent(object: Live): boolean {
  if (object.metadata.deletionTimestamp) return false;
  const isGeneration =
    isKind(object, KINDS.cluster) && LABELS.database in (object.metadata.labels ?? {});
  return !isGeneration || isServing(object as LiveCluster);
}

interface Deployed {
  readonly base: Side;
  /** The rendering, cut down to the kinds that were read. */
  readonly head: Side;
  /** The kinds that we may not list. */
  readonly unread: readonly string[];
}

export async function readDeployed(session: Session, wanted: Side): Promise<Deployed> {
  const rendered = new Map(wanted.objects.map((object) => [identityOf(object), object]));
  const named = new Map(wanted.objects.map((object) => [describeObject(object), object]));
  const objects: Manifest[] = [];
  const unread: string[] = [];
  for (const [type] of REVIEWED) {
    const found = await retrying(session, () => session.api.list(type)).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.status !== 403) throw error;
      unread.push(type.kind);
      return [];
    });
    for (const live of found.filter(isReviewed).filter(isCurrent)) {
      const sameName = named.get(describeObject(live));
      const planned =
        sameName && isBeingAdopted(live, sameName) ? sameName : rendered.get(identityOf(live));
      const isOurs = planned || live.metadata.annotations?.[ANNOTATIONS.deployedBy] === wanted.name;
      if (!isOurs) continue;
      const real =
        planned && (await beforeFailedGrowth(session, beforeFailedUpgrade(live, planned), planned));
      objects.push(asRendered(real ?? live, planned));
    }
  }
  const read = wanted.objects.filter((item) => isReviewed(item) && !unread.includes(item.kind));
  return { base: { name: wanted.name, objects }, head: { ...wanted, objects: read }, unread };
}
