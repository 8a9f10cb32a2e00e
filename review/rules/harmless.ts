// What is known to do no harm, once the other rules have taken what does.
import { APPLICATION } from '../../constructs/gitops/argo-application';
import { KUSTOMIZATION } from '../../constructs/gitops/flux-kustomization';
import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { listAt, parsePath, textAt } from '../../core/path';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import { annotationPath, type Edit, inSpec } from '../edit';

type Row<T extends unknown[]> = readonly [types: readonly ObjectType[], ...T];

const ROLES = [KINDS.role, KINDS.clusterRole];
const BINDINGS = [KINDS.roleBinding, KINDS.clusterRoleBinding];
const RECONCILERS = [KUSTOMIZATION, APPLICATION];
const isAny = (object: Manifest, types: readonly ObjectType[]): boolean =>
  types.some((type) => isKind(object, type));

/** What a new object does, for the kinds whose creation leaves all else as it is. */
const CREATIONS: readonly Row<[effect: string]>[] = [
  [
    [
      KINDS.namespace,
      KINDS.storageClass,
      KINDS.configMap,
      KINDS.serviceAccount,
      KINDS.objectStore,
      KINDS.imageCatalog,
      KINDS.issuer,
      KINDS.certificate,
      ...ROLES,
    ],
    'It does nothing until something uses it.',
  ],
  [[KINDS.service], 'Only pods of the cluster can reach it.'],
  [[KINDS.pooler], 'No client uses it until you point one at its Service.'],
  [[KINDS.deployment], 'Its pods start beside those that run.'],
  [[KINDS.database], 'The database, its extensions and its schemas are made if they are missing.'],
  [[KINDS.publication], 'It sends nothing until someone subscribes.'],
  [
    [KINDS.subscription],
    'It adds the rows of its publication, and its publisher keeps WAL for it from now on.',
  ],
  [[KINDS.scheduledBackup], 'It only adds backups.'],
  [[KINDS.podMonitor, KINDS.prometheusRule], 'It only observes.'],
  [RECONCILERS, 'It applies a folder of the tree, whose objects are reviewed one by one.'],
];

const EDITS: readonly Row<[paths: readonly string[], message: string]>[] = [
  [
    [KINDS.cluster],
    inSpec('description monitoring.customQueriesConfigMap'),
    'Only its description or its metrics change. Nothing restarts.',
  ],
  [
    [KINDS.cluster, KINDS.etcdCluster],
    [annotationPath(ANNOTATIONS.renderedFor)],
    'Only the name that a refusal gives for the environment changes.',
  ],
  [
    RECONCILERS,
    [
      ...inSpec('dependsOn healthCheckExprs healthChecks interval retryInterval timeout wait'),
      annotationPath('argocd.argoproj.io/sync-wave'),
    ],
    'It applies the same folder, at other times or in another order.',
  ],
  [
    [KUSTOMIZATION],
    ['spec.postBuild.substitute'],
    'Its variables change. What they do is reported with the objects that hold them.',
  ],
];

/** Keys that a tool may act on, for instance by adding a sidecar or changing a load balancer. */
const OF_A_TOOL =
  /^(?!app\.kubernetes\.io\/|prometheus\.io\/)(azure\.|[^/]*(\.io|\.sh|\.dev|(amazonaws|google|hashicorp|pulumi)\.com)\/)/;
const TAGS = /^(metadata|spec\.(inherited|additional)Metadata)\.(labels|annotations)[.[]/;

/** A selector may depend on a label that is there, so only a new one is known to be harmless. */
function isPlainTag({ path, before }: FieldChange): boolean {
  const kind = TAGS.exec(path)?.[3];
  if (!kind || OF_A_TOOL.test(String(parsePath(path).at(-1)))) return false;
  return kind === 'annotations' || before === undefined;
}

/** It gives this environment's own accounts a role that was made for them. */
function bindsOurOwn(comparison: Comparison, { object, title }: Edit): boolean {
  const [kind = '', name = ''] = ['kind', 'name'].map((key) => textAt(object, `roleRef.${key}`));
  const scope = kind === KINDS.role.kind ? object.metadata.namespace : undefined;
  const isOurRole = title !== '' || comparison.find({ ...KINDS.role, kind }, scope, name);
  const isOurAccount = (subject: unknown): boolean =>
    textAt(subject, 'kind') === KINDS.serviceAccount.kind &&
    comparison.find(
      KINDS.serviceAccount,
      textAt(subject, 'namespace'),
      textAt(subject, 'name') ?? '',
    ) !== undefined;
  return Boolean(isOurRole) && listAt(object, 'subjects').every(isOurAccount);
}

const isOurJob = ({ object, title }: Edit): boolean =>
  isKind(object, KINDS.cronJob) && (title !== '' || object.metadata.name === 'keelson-sync');

const OF_A_RUN = /\.(activeDeadlineSeconds|containers\[[^\]]*\]\.(image|resources\.requests\..*))$/;

function effectOfCreation(comparison: Comparison, edit: Edit): string | undefined {
  const { object } = edit;
  if (ownerStoredIn(object)) return 'Nothing that exists depends on it.';
  if (!comparison.base) return 'The whole environment is new.';
  if (isAny(object, BINDINGS)) {
    return bindsOurOwn(comparison, edit)
      ? "It gives only this environment's own pods a role."
      : undefined;
  }
  if (isKind(object, KINDS.cronJob)) {
    return isOurJob(edit)
      ? 'It takes snapshots, or refreshes replicas, on its schedule.'
      : undefined;
  }
  return CREATIONS.find(([types]) => isAny(object, types))?.[1];
}

function reviewChange(edit: Edit): void {
  for (const [types, paths, message] of EDITS) {
    if (isAny(edit.object, types)) edit.explain(paths, () => ({ risk: 'safe', message }));
  }
  const ofRuns = isOurJob(edit) ? edit.takeIf(({ path }) => OF_A_RUN.test(path)) : [];
  if (ofRuns.length > 0) {
    const message =
      'Later runs get another image, time limit or request. None that runs is stopped.';
    edit.report({ risk: 'safe', message }, ofRuns);
  }
  const tags = edit.takeIf(isPlainTag);
  if (tags.length === 0) return;
  const message = 'It gets labels or annotations that no known tool acts on. Nothing restarts.';
  edit.report({ risk: 'safe', message }, tags);
}

export function reviewHarmless(comparison: Comparison): void {
  const hasOtherChanges = comparison.edits.some(
    (edit) => edit.isChanged && !isAny(edit.object, ROLES),
  );
  for (const edit of comparison.edits) {
    const { action, object, title } = edit;
    if (edit.unexplained.length === 0) continue;
    const cause = comparison.causes.get(title);
    if (action === 'change') {
      reviewChange(edit);
      if (cause !== undefined) {
        edit.explain([annotationPath(ANNOTATIONS.generation)], () => ({
          risk: 'safe',
          message: `Is part of ${cause}.`,
        }));
      }
      if (title && hasOtherChanges && isAny(object, ROLES)) {
        edit.explain(['rules'], () => ({
          risk: 'safe',
          message: `It follows the objects that the pods of ${title} read.`,
        }));
      }
    } else if (cause !== undefined) {
      edit.reportWhole({ risk: 'safe', message: `Is part of ${cause}.` });
    } else if (action === 'add') {
      const effect = effectOfCreation(comparison, edit);
      const what = ownerStoredIn(object)?.title ?? object.kind;
      if (effect) edit.reportWhole({ risk: 'safe', message: `The ${what} is created. ${effect}` });
    } else if (isAny(object, RECONCILERS)) {
      const message = 'It goes with its folder, whose objects are reviewed one by one.';
      edit.reportWhole({ risk: 'safe', message });
    }
  }
}
