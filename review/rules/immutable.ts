import { isKind, KINDS, type ObjectType } from '../../core/manifest';
import { valueAt } from '../../core/path';
import { words } from '../../core/words';
import type { Comparison } from '../comparison';
import { inSpec, pathsInWords } from '../edit';
import { reviewSize } from './volumes';

const IMMUTABLE: readonly (readonly [ObjectType, readonly string[]])[] = [
  [KINDS.deployment, inSpec('selector')],
  [KINDS.daemonSet, inSpec('selector')],
  [KINDS.statefulSet, inSpec('selector serviceName volumeClaimTemplates podManagementPolicy')],
  [KINDS.job, inSpec('selector template completionMode')],
  [KINDS.service, inSpec('clusterIP')],
  // The operator never changes a publication to or from all tables.
  [KINDS.publication, inSpec('target.allTables')],
  [KINDS.secret, ['type']],
  [KINDS.roleBinding, ['roleRef']],
  [KINDS.clusterRoleBinding, ['roleRef']],
  [
    KINDS.claim,
    inSpec('accessModes dataSource dataSourceRef selector storageClassName volumeMode volumeName'),
  ],
  [KINDS.volume, inSpec('csi fc hostPath iscsi local nfs nodeAffinity volumeMode')],
  [KINDS.storageClass, words('parameters provisioner reclaimPolicy volumeBindingMode')],
  [KINDS.pooler, inSpec('cluster serviceAccountName')],
  [KINDS.scheduledBackup, inSpec('cluster')],
  [KINDS.backup, ['spec']],
  [
    KINDS.database,
    inSpec(`
      builtinLocale cluster collationVersion encoding icuLocale icuRules locale localeCollate
      localeCType localeProvider name template`),
  ],
];

const ADVICE = 'Leave it as it was, or add an object with another name.';

export function reviewImmutableFields(comparison: Comparison): void {
  for (const edit of comparison.edits) {
    if (edit.action !== 'change') continue;
    const { object, before } = edit;
    const [, paths = []] = IMMUTABLE.find(([type]) => isKind(object, type)) ?? [];
    const frozen =
      valueAt(before, 'immutable') === true ? words('binaryData data immutable stringData') : [];
    edit.explain([...paths, ...frozen], (fields) => ({
      risk: 'refused',
      message: `${pathsInWords(fields)} cannot change once the ${object.kind} exists.`,
      advice: ADVICE,
    }));
    if (isKind(object, KINDS.claim)) reviewSize(edit, ['spec.resources.requests.storage'], ADVICE);
  }
}
