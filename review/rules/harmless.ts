// The edits and removals that are known to do no harm, once the other rules have taken what does.
import { APPLICATION } from '../../constructs/gitops/argo-application';
import { KUSTOMIZATION } from '../../constructs/gitops/flux-kustomization';
import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { parsePath } from '../../core/path';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { annotationPath, type Edit, inSpec } from '../edit';

type Row = readonly [types: readonly ObjectType[], paths: readonly string[], message: string];

const RECONCILERS = [KUSTOMIZATION, APPLICATION];
const isAny = (object: Manifest, types: readonly ObjectType[]): boolean =>
  types.some((type) => isKind(object, type));

const EDITS: readonly Row[] = [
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

/** A key with another prefix may belong to a tool, which adds a sidecar or opens a port for it. */
const PLAIN_KEY = /^((app\.kubernetes\.io|prometheus\.io)\/)?[^/]*$/;
const TAGS = /^(metadata|spec\.(inherited|additional)Metadata)\.(labels|annotations)[.[]/;

const keyOf = ({ path }: FieldChange): string => String(parsePath(path).at(-1));

/** A selector may depend on a label that is there, so only a new one is known to be harmless. */
function isPlainTag(field: FieldChange): boolean {
  const kind = TAGS.exec(field.path)?.[3];
  return (
    PLAIN_KEY.test(keyOf(field)) &&
    (kind === 'annotations' || (kind === 'labels' && field.before === undefined))
  );
}

const isMark = (field: FieldChange): boolean =>
  field.after === undefined &&
  field.path.startsWith('metadata.') &&
  keyOf(field).startsWith('keelson.dev/');

const OF_ADOPTION: readonly string[] = [LABELS.database, LABELS.serving, ANNOTATIONS.adopted];
const OF_A_RUN = /\.(activeDeadlineSeconds|containers\[[^\]]*\]\.(image|resources\.requests\..*))$/;

function reviewChange(comparison: Comparison, edit: Edit): void {
  const { object, title } = edit;
  const take = (wanted: (field: FieldChange) => boolean, message: string): void => {
    const fields = edit.takeIf(wanted);
    if (fields.length > 0) edit.report({ risk: 'safe', message }, fields);
  };
  take(isPlainTag, 'It gets labels or annotations that no known tool acts on. Nothing restarts.');
  if (!comparison.base?.facts) take(isMark, 'It keeps the marks that operations wrote on it.');
  if (!edit.before?.metadata.labels?.[LABELS.database]) {
    take(
      (field) => field.before === undefined && OF_ADOPTION.includes(keyOf(field)),
      'It gets the labels by which Keelson knows it. Nothing restarts.',
    );
  }
  const cause = comparison.causes.get(title);
  if (cause)
    take(({ path }) => path === annotationPath(ANNOTATIONS.generation), `Is part of ${cause}.`);
  if (comparison.isGiven(edit)) return;
  for (const [types, paths, message] of EDITS) {
    if (isAny(object, types)) edit.explain(paths, () => ({ risk: 'safe', message }));
  }
  if (!comparison.isDerived(edit)) return;
  if (isKind(object, KINDS.cronJob)) {
    take(
      ({ path }) => OF_A_RUN.test(path),
      'Later runs get another image, time limit or request. None that runs is stopped.',
    );
  }
  if (
    title &&
    isKind(object, KINDS.role) &&
    comparison.edits.some((one) => one !== edit && one.isChanged)
  ) {
    take(({ path }) => path === 'rules', `It follows the objects that the pods of ${title} read.`);
  }
}

export function reviewHarmless(comparison: Comparison): void {
  for (const edit of comparison.edits) {
    if (edit.unexplained.length === 0) continue;
    const cause = comparison.causes.get(edit.title);
    if (edit.action === 'change') {
      reviewChange(comparison, edit);
    } else if (cause !== undefined && comparison.isDerived(edit)) {
      edit.reportWhole({ risk: 'safe', message: `Is part of ${cause}.` });
    } else if (!edit.after && isAny(edit.object, RECONCILERS) && !comparison.isGiven(edit)) {
      const message = 'It goes with its folder, whose objects are reviewed one by one.';
      edit.reportWhole({ risk: 'safe', message });
    }
  }
}
