import type { DatabasePlan } from '../../../charts/plans/rendering';
import { takesSnapshots } from '../../../constructs/postgres/volume-snapshots';
import { SKIP_RECONCILE } from '../../../constructs/gitops/argo-application';
import { describeObject, type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { valueAt } from '../../../core/path';
import { plural, UserError } from '../../../core/problem';
import { APP_INSTANCE, RELOAD_LABEL } from '../../../upstream/cnpg/names';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { CONTROLLERS, type Reconciler, trackingApplication } from '../../gitops/controllers';
import { type ClusterApi, isConflict, type Live, type ObjectRef, ref } from '../../kubernetes/api';
import {
  encodeRelease,
  lists,
  readRelease,
  type Release,
  RELEASE_NAME,
  revisionsOf,
  storageIn,
  without,
} from './helm-release';
import {
  comesFromOurTree,
  formerManagers,
  managersAfter,
  mustPassOnBackup,
  unmarking,
} from './marks';
import { adoptionObstacles } from './obstacles';
import { dependsOn, ownersOf, referencedObjects } from './referenced-objects';

export interface Change {
  readonly description: string;
  make(): Promise<void>;
}

export interface Handover {
  /** In order. The Cluster's marks go last, since a repeated run finds the rest by them. */
  readonly changes: readonly Change[];
  readonly notes: readonly string[];
  /** What the user must do before any change is made. */
  readonly obstacles: readonly string[];
}

const ATTEMPTS = 5;

/** The patch holds whole lists, so it lands only on the version that it was made from. */
async function update(
  api: ClusterApi,
  object: ObjectRef,
  patchOf: (live: Live) => Fields & { readonly metadata?: Fields },
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const live = await api.get(object);
    if (!live) return;
    const patch = patchOf(live);
    const { resourceVersion } = live.metadata;
    const metadata = { ...patch.metadata, resourceVersion };
    try {
      await api.patch(live, { ...patch, metadata });
      return;
    } catch (error) {
      if (!isConflict(error) || attempt === ATTEMPTS) throw error;
    }
  }
}

/** Who applied an object, going by its marks. These outlive the reconciler itself. */
function sourcesOf(object: Live): string[] {
  if (comesFromOurTree(object)) return [];
  const { labels = {}, annotations = {} } = object.metadata;
  const names = {
    'Helm release': annotations[RELEASE_NAME],
    Kustomization: labels['kustomize.toolkit.fluxcd.io/name'],
    HelmRelease: labels['helm.toolkit.fluxcd.io/name'],
    Application: trackingApplication(object),
  };
  const named = Object.entries(names).flatMap(([kind, name]) => (name ? `${kind} ${name}` : []));
  const instance = labels[APP_INSTANCE];
  // CloudNativePG puts the same label on what it generates.
  const generated = labels['app.kubernetes.io/managed-by'] === 'cloudnative-pg';
  return named.length === 0 && instance && !generated ? [`the source of ${instance}`] : named;
}

function howToHold({ kind, metadata: { name, namespace } }: Reconciler): string {
  return kind === 'Application'
    ? `kubectl annotate -n ${namespace} applications.argoproj.io ${name} ${SKIP_RECONCILE}=true`
    : `flux suspend ${kind.toLowerCase()} -n ${namespace} ${name}`;
}

interface ObjectHandover {
  readonly cluster: Live;
  readonly from: readonly string[];
  readonly applied: boolean;
  readonly applier: string;
}

function handOverObject(
  api: ClusterApi,
  object: Live,
  { cluster, from, applied, applier }: ObjectHandover,
): Change[] {
  const { uid } = cluster.metadata;
  const generated =
    [KINDS.secret, KINDS.serviceAccount].some((type) => isKind(object, type)) &&
    ownersOf(object).some((owner) => owner.uid === uid);
  const dropsData = valueAt(object, ['spec', 'databaseReclaimPolicy']) === 'delete';
  const hasOtherSource = from.length === 0 && sourcesOf(object).length > 0;
  // Field managers can conflict only on an object that the file will apply.
  const managers = applied && !hasOtherSource ? formerManagers(object) : [];
  const backupManager = applied && mustPassOnBackup(object, applier) ? applier : undefined;
  const effects = [
    from.length > 0 && `free it from ${from.join(' and ')}`,
    generated && 'let it outlive the Cluster',
    dropsData && 'keep its database when it is deleted',
    managers.length > 0 && `release the fields of ${managers.join(', ')}`,
    backupManager && `let the first apply by ${backupManager} remove the in-tree backup section`,
  ].filter(Boolean);
  const patchOf = (live: Live): Fields => ({
    ...(dropsData && { spec: { databaseReclaimPolicy: 'retain' } }),
    metadata: {
      ...(from.length > 0 && unmarking(live)),
      ...((backupManager || managers.length > 0) && {
        managedFields: managersAfter(live, backupManager),
      }),
      ...(generated && { ownerReferences: ownersOf(live).filter((owner) => owner.uid !== uid) }),
      ...(generated && isKind(live, KINDS.secret) && { labels: { [RELOAD_LABEL]: 'true' } }),
    },
  });
  const description = `${describeObject(object)}: ${effects.join('; ')}`;
  return effects.length > 0 ? [{ description, make: () => update(api, object, patchOf) }] : [];
}

const isPlanned = ({ objects }: DatabasePlan, object: Manifest): boolean =>
  objects.some((item) => describeObject(item) === describeObject(object));

async function unplannedDependents(
  api: ClusterApi,
  plan: DatabasePlan,
  cluster: Live,
): Promise<string[]> {
  const { namespace } = plan;
  const advice = [
    [KINDS.database, 'before the first apply, since only one object can manage a database'],
    [KINDS.scheduledBackup, 'after the first apply, which brings its own schedules'],
    [KINDS.pooler, 'once its clients use the new pooler'],
  ] as const;
  const notes = [];
  for (const [type, when] of advice) {
    for (const object of await api.list(type, { namespace })) {
      if (dependsOn(object, cluster) && !takesSnapshots(object) && !isPlanned(plan, object))
        notes.push(`the file does not include ${describeObject(object)}; delete it ${when}`);
    }
  }
  return notes;
}

function helmNotes(releases: readonly Release[]): string[] {
  const storage = [...new Set(releases.flatMap(storageIn))];
  const hooks = releases.flatMap((release) => release.hooks ?? []);
  const onDelete = hooks.some(({ events = [] }) => events.some((name) => name.endsWith('-delete')));
  return [
    ...storage.map(
      (item) =>
        `"helm uninstall" will leave ${item}, but not its Service; if it holds the archive, keep the release`,
    ),
    ...(onDelete
      ? ['the release runs hooks when it is deleted; uninstall it with --no-hooks']
      : []),
  ];
}

/** Changes nothing. Objects that another source than the Cluster's applied get only a note. */
export async function planHandover(
  api: ClusterApi,
  plan: DatabasePlan,
  clusterName: string,
  applier: string,
): Promise<Handover> {
  const cluster = await api.get<Cluster>(ref(KINDS.cluster, clusterName, plan.namespace));
  if (!cluster) {
    if (plan.history.length > 1) return { changes: [], notes: [], obstacles: [] };
    throw new UserError(
      `databases.${plan.name}.adopted.cluster: there is no Cluster ${plan.namespace}/` +
        `${clusterName}; check the name, the namespace and target.context`,
    );
  }
  const obstacles = await adoptionObstacles(api, plan, cluster);
  let storageNamespace: string | undefined;
  for (const controller of comesFromOurTree(cluster) ? [] : CONTROLLERS) {
    const reconciler = await controller.find(api, cluster);
    if (!reconciler) continue;
    if (reconciler.kind === 'HelmRelease') {
      const given = valueAt(reconciler, ['spec', 'storageNamespace']) as string | undefined;
      storageNamespace = given ?? reconciler.metadata.namespace;
    }
    if (!controller.isHeld(reconciler)) {
      const fix = howToHold(reconciler);
      obstacles.push(`${describeObject(reconciler)} would take the Cluster back; run "${fix}"`);
    }
  }

  const objects = await referencedObjects(api, plan, cluster);
  const revisions = await revisionsOf(api, cluster, storageNamespace);
  const releases = revisions.map(readRelease);
  const unstored = releases.length === 0 && cluster.metadata.annotations?.[RELEASE_NAME];
  if (unstored) {
    obstacles.push(
      `no Secret holds Helm release ${unstored}, so "helm uninstall" could still delete the ` +
        `Cluster; if the release is gone, remove the Cluster's annotation ${RELEASE_NAME}`,
    );
  }
  const [busy] = releases.toSorted((one, other) => other.version - one.version);
  if (busy && /^(pending|uninstalling)/.test(busy.info?.status ?? ''))
    obstacles.push(
      `Helm release ${busy.name} is ${busy.info?.status}; wait until Helm has finished`,
    );
  const listing = revisions.filter((secret) =>
    objects.some((object) => lists(readRelease(secret), object)),
  );
  const unlisting: Change = {
    description:
      `Helm release ${releases[0]?.name}: take these objects out of ` +
      plural(listing.length, 'stored revision'),
    async make() {
      for (const secret of listing) {
        await update(api, secret, (live) => ({
          data: { release: encodeRelease(without(readRelease(live), objects)) },
        }));
      }
    },
  };

  const own = sourcesOf(cluster);
  const notes = [...helmNotes(releases), ...(await unplannedDependents(api, plan, cluster))];
  const changes = objects.flatMap((object) => {
    const sources = sourcesOf(object);
    const release = releases.find((item) => lists(item, object));
    const isOurs = release !== undefined || sources.some((source) => own.includes(source));
    if (!isOurs && sources.length > 0)
      notes.push(`${describeObject(object)} stays with ${sources.join(' and ')}; keep it there`);
    const all = new Set([...(release ? [`Helm release ${release.name}`] : []), ...sources]);
    const from = isOurs ? [...all] : [];
    const applied = isPlanned(plan, object);
    return handOverObject(api, object, { cluster, from, applied, applier });
  });
  return { changes: listing.length > 0 ? [unlisting, ...changes] : changes, notes, obstacles };
}
