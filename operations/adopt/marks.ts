// What Helm, Flux, Argo CD and kubectl leave on the objects that they apply.
import { NEVER_PRUNED } from '../../charts/protection';
import { valueAt } from '../../charts/schema/issues';
import type { Fields, Labels, Manifest } from '../../constructs/manifest';
import { LABELS } from '../../constructs/names';
import { OPERATIONS_MANAGER } from '../cluster/kubernetes-api';

const MARK =
  /^((meta\.)?helm\.sh|(kustomize|helm)\.toolkit\.fluxcd\.io|argocd\.argoproj\.io|kubectl\.kubernetes\.io\/last-applied-configuration$)/;
const INSTANCE = 'app.kubernetes.io/instance';

/** Each is read from the live object, by a tool that finds it gone from its source. */
const KEEP: Labels = { 'helm.sh/resource-policy': 'keep', ...NEVER_PRUNED };

/** Argo CD can track by the instance label, and a restore would hold that Application. */
export function isMark(key: string, value: string): boolean {
  return (
    MARK.test(key) ||
    key === INSTANCE ||
    (key === 'app.kubernetes.io/managed-by' && value === 'Helm')
  );
}

interface FieldManager {
  readonly manager?: string;
  readonly subresource?: string;
  readonly fieldsV1?: Fields;
}

function managersOf({ metadata }: Manifest): readonly FieldManager[] {
  return (metadata as { managedFields?: FieldManager[] }).managedFields ?? [];
}

const appliesOurs = ({ fieldsV1 }: FieldManager): boolean =>
  valueAt(fieldsV1, ['f:metadata', 'f:labels', `f:${LABELS.database}`]) !== undefined;

const GITOPS_MANAGER = /^(kustomize-controller|argocd)/;
const APPLYING_MANAGER = /^(helm|kubectl|kustomize-controller|argocd|before-first-apply)/;

/** Flux or Argo CD applies it from our own tree, so their marks are current. */
export function comesFromOurTree(object: Manifest): boolean {
  return managersOf(object).some(
    (entry) => GITOPS_MANAGER.test(entry.manager ?? '') && appliesOurs(entry),
  );
}

/** A patch that removes the marks, and forbids pruning in case one comes back. */
export function unmarking({ metadata: { labels = {}, annotations = {} } }: Manifest): Fields {
  const removed = (tags: Labels): Fields =>
    Object.fromEntries(
      Object.entries(tags).flatMap(([key, value]) => (isMark(key, value) ? [[key, null]] : [])),
    );
  return { labels: removed(labels), annotations: { ...removed(annotations), ...KEEP } };
}

const isFormer = (entry: FieldManager): boolean =>
  APPLYING_MANAGER.test(entry.manager ?? '') && !entry.subresource && !appliesOurs(entry);

/** They would conflict with our changes, and keep alive a field that the file drops. */
export function formerManagers(object: Manifest): string[] {
  return [...new Set(managersOf(object).flatMap((item) => (isFormer(item) && item.manager) || []))];
}

export function withoutFormerManagers(object: Manifest): readonly FieldManager[] {
  const others = managersOf(object).filter((entry) => !isFormer(entry));
  // An empty list is ignored, and with no entry the next apply invents an owner of every field.
  const placeholder = {
    manager: OPERATIONS_MANAGER,
    operation: 'Update',
    apiVersion: object.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:annotations': { 'f:keelson.dev/handed-over': {} } } },
  };
  return others.length > 0 ? others : [placeholder];
}
