// What Helm, Flux, Argo CD and kubectl leave on the objects that they apply.
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '../../../charts/schema/environment';
import { NEVER_PRUNED } from '../../../charts/units/protection';
import type { Fields, Labels, Manifest } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { valueAt } from '../../../core/path';
import { APP_INSTANCE } from '../../../upstream/cnpg/names';
import type { FieldManager, Live } from '../../kubernetes/api';
import { OPERATIONS_MANAGER } from '../../kubernetes/kubernetes-api';

const MARK =
  /^((meta\.)?helm\.sh|(kustomize|helm)\.toolkit\.fluxcd\.io|argocd\.argoproj\.io|kubectl\.kubernetes\.io\/last-applied-configuration$)/;

/** Each is read from the live object, by a tool that finds it gone from its source. */
const KEEP: Labels = { 'helm.sh/resource-policy': 'keep', ...NEVER_PRUNED };

/** Argo CD can track by the instance label, and a restore would hold that Application. */
export function isMark(key: string, value: string): boolean {
  return (
    MARK.test(key) ||
    key === APP_INSTANCE ||
    (key === 'app.kubernetes.io/managed-by' && value === 'Helm')
  );
}

const managersOf = ({ metadata }: Live): readonly FieldManager[] => metadata.managedFields ?? [];

const appliesOurs = ({ fieldsV1 }: FieldManager): boolean =>
  valueAt(fieldsV1, ['f:metadata', 'f:labels', `f:${LABELS.database}`]) !== undefined;

const GITOPS_MANAGER = /^(kustomize-controller|argocd)/;
/** The operator's, and ours. */
const LASTING_MANAGER = /^(manager$|keelson)/;

/** Flux or Argo CD applies it from our own tree, so their marks are current. */
export function comesFromOurTree(object: Live): boolean {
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

const IN_TREE_BACKUP = {
  'f:spec': { 'f:backup': { 'f:barmanObjectStore': {}, 'f:retentionPolicy': {} } },
};

const holdsOnlyInTreeBackup = ({ fieldsV1 }: FieldManager): boolean =>
  isDeepStrictEqual(fieldsV1, IN_TREE_BACKUP);

const isFormer = (entry: FieldManager): boolean =>
  !LASTING_MANAGER.test(entry.manager ?? '') &&
  !entry.subresource &&
  !appliesOurs(entry) &&
  !holdsOnlyInTreeBackup(entry);

/** They would conflict with our changes, and keep alive a field that the file drops. */
export function formerManagers(object: Live): string[] {
  return [...new Set(managersOf(object).flatMap((item) => (isFormer(item) && item.manager) || []))];
}

/** The field manager that will apply the environment. */
export function applierOf({ gitops }: Environment): string {
  if (!gitops) return 'keelson';
  return gitops.kind === 'flux' ? 'kustomize-controller' : 'argocd-controller';
}

/**
 * The operator refuses the plugin beside an in-tree backup, so one apply must add the one and remove
 * the other. An apply removes only what its own manager holds.
 */
export function mustPassOnBackup(object: Live, applier: string): boolean {
  return (
    valueAt(object, ['spec', 'backup', 'barmanObjectStore']) !== undefined &&
    !managersOf(object).some((entry) => entry.manager === applier && holdsOnlyInTreeBackup(entry))
  );
}

/** The managed fields without former managers. `backupManager` gets the in-tree backup. */
export function managersAfter(object: Live, backupManager?: string): readonly FieldManager[] {
  const entry = (manager: string, operation: string, fieldsV1: Fields): Fields => {
    return { manager, operation, apiVersion: object.apiVersion, fieldsType: 'FieldsV1', fieldsV1 };
  };
  const others = managersOf(object).filter((item) => !isFormer(item));
  if (backupManager) {
    const kept = others.filter((item) => !holdsOnlyInTreeBackup(item));
    return [...kept, entry(backupManager, 'Apply', IN_TREE_BACKUP)];
  }
  // An empty list is ignored, and with no entry the next apply invents an owner of every field.
  const placeholder = { 'f:metadata': { 'f:annotations': { 'f:keelson.dev/handed-over': {} } } };
  return others.length > 0 ? others : [entry(OPERATIONS_MANAGER, 'Update', placeholder)];
}
