import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { dataOwnerOf } from '../data-owners';
import { type Edit, pathsInWords, type Verdict } from '../edit';

export const WORKLOADS = [KINDS.deployment, KINDS.pooler, KINDS.statefulSet, KINDS.daemonSet];

// Each is a singleton, but no client talks to it.
const OPERATORS = ['etcd-operator', 'postgres-restore-operator'];

export const countPath = (object: Manifest): string =>
  isKind(object, KINDS.pooler) || isKind(object, KINDS.cluster)
    ? 'spec.instances'
    : 'spec.replicas';

function stopsBeforeItStarts(workload: Manifest): boolean {
  const strategy =
    workload.kind === KINDS.pooler.kind ? 'spec.deploymentStrategy' : 'spec.strategy';
  if (textAt(workload, `${strategy}.type`) === 'Recreate') return true;
  const surge = parseInt(textAt(workload, `${strategy}.rollingUpdate.maxSurge`) ?? '1');
  const single = (valueAt(workload, countPath(workload)) ?? 1) === 1;
  return single && (surge === 0 || isKind(workload, KINDS.statefulSet));
}

function restart(workload: Manifest, reason: string): Verdict {
  if (OPERATORS.includes(workload.metadata.name)) {
    const message = `The operator restarts for ${reason}. What it manages goes on running.`;
    return { risk: 'restart', message };
  }
  if (!stopsBeforeItStarts(workload)) {
    return { risk: 'restart', message: `Its pods are replaced one by one for ${reason}.` };
  }
  const waiting = dataOwnerOf(workload)?.noun === 'store' ? ' Backups and WAL wait meanwhile.' : '';
  const message = `It is down while it restarts for ${reason}: the old pod stops before the new one starts.`;
  return { risk: 'downtime', message: message + waiting };
}

function reviewWorkload(edit: Edit): void {
  const { object } = edit;
  if (valueAt(object, countPath(object)) === 0) {
    return edit.explain([countPath(object)], () => ({
      risk: 'downtime',
      message: 'It is scaled to zero, so all its pods stop.',
    }));
  }
  edit.explain(['spec.strategy', 'spec.deploymentStrategy'], () =>
    stopsBeforeItStarts(object) && !stopsBeforeItStarts(edit.before ?? object)
      ? {
          risk: 'redundancy',
          message: 'From now on it is down during each update, since the old pods stop first.',
        }
      : {
          risk: 'safe',
          message:
            'Later updates replace its pods in another way, with no more downtime than before.',
        },
  );
  edit.explain(['spec.template', 'spec.pgbouncer.image'], (fields) =>
    restart(object, `the change to ${pathsInWords(fields)}`),
  );
}

export function reviewWorkloads(comparison: Comparison): void {
  for (const type of WORKLOADS) {
    comparison.ofKind(type, 'change').forEach(reviewWorkload);
    for (const edit of comparison.ofKind(type, 'remove')) {
      if (edit.unexplained.length === 0 || comparison.causes.has(edit.title)) continue;
      edit.reportWhole({ risk: 'disruption', message: 'It is removed, so all its pods stop.' });
    }
  }
}
