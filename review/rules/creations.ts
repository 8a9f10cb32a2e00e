// The new objects that are known to leave all else as it is.
import { APPLICATION } from '../../constructs/gitops/argo-application';
import { KUSTOMIZATION } from '../../constructs/gitops/flux-kustomization';
import { isKind, KINDS, type ObjectType } from '../../core/manifest';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import type { Edit } from '../edit';

type Effects = readonly (readonly [types: readonly ObjectType[], effect: string])[];

const UNUSED = 'It does nothing until something uses it.';

const WHOEVER_WROTE_IT: Effects = [
  [
    [
      KINDS.namespace,
      KINDS.configMap,
      KINDS.serviceAccount,
      KINDS.role,
      KINDS.objectStore,
      KINDS.imageCatalog,
      KINDS.issuer,
    ],
    UNUSED,
  ],
  [[KINDS.service], 'Only pods of the cluster can reach it.'],
  [[KINDS.podMonitor, KINDS.prometheusRule], 'It only observes.'],
];

const IF_KEELSON_MADE_IT: Effects = [
  [[KINDS.storageClass, KINDS.certificate, KINDS.clusterRole], UNUSED],
  [
    [KINDS.roleBinding, KINDS.clusterRoleBinding],
    "It gives only this environment's own pods a role.",
  ],
  [[KINDS.pooler], 'No client uses it until you point one at its Service.'],
  [[KINDS.deployment], 'Its pods start beside those that run.'],
  [[KINDS.cronJob], 'It takes snapshots, runs drills or refreshes replicas, on its schedule.'],
  [[KINDS.database], 'The database, its extensions and its schemas are made if they are missing.'],
  [[KINDS.publication], 'It sends nothing until someone subscribes.'],
  [
    [KINDS.subscription],
    'It adds the rows of its publication, and its publisher keeps WAL for it from now on.',
  ],
  [[KINDS.scheduledBackup], 'It only adds backups.'],
  [
    [KUSTOMIZATION, APPLICATION],
    'It applies a folder of the tree, whose objects are reviewed one by one.',
  ],
];

const OPERATOR_CONFIGURATION = 'cnpg-controller-manager-config';

function effectOf(comparison: Comparison, edit: Edit): string | undefined {
  const { object } = edit;
  if (ownerStoredIn(object)) return 'Nothing that exists depends on it.';
  if (object.metadata.name === OPERATOR_CONFIGURATION) return undefined;
  const known = [...WHOEVER_WROTE_IT, ...(comparison.isDerived(edit) ? IF_KEELSON_MADE_IT : [])];
  return known.find(([types]) => types.some((type) => isKind(object, type)))?.[1];
}

export function reviewCreations(comparison: Comparison): void {
  for (const edit of comparison.edits) {
    const effect =
      edit.action === 'add' && edit.unexplained.length > 0 && effectOf(comparison, edit);
    const what = ownerStoredIn(edit.object)?.title ?? edit.object.kind;
    if (effect) edit.reportWhole({ risk: 'safe', message: `The ${what} is created. ${effect}` });
  }
}
