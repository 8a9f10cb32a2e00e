// A database that follows another, or starts or stops doing so.
import { ORIGIN } from '../../constructs/postgres/cluster-bootstrap';
import { KINDS, type Manifest } from '../../core/manifest';
import { textAt } from '../../core/path';
import { isStandby } from '../../upstream/cnpg/state';
import type { Comparison } from '../comparison';
import type { Edit } from '../edit';

export function sourcePath(standby?: Manifest): string {
  return `spec.externalClusters[name=${textAt(standby, 'spec.replica.source') ?? ORIGIN}]`;
}

function reviewStandby(edit: Edit): void {
  const { before, after, title } = edit;
  if (isStandby(before) && isStandby(after)) {
    edit.explain([sourcePath(after)], () => ({
      risk: 'disruption',
      message: `The ${title} follows its source in another way. Unless that leads to the same history, it stops receiving changes.`,
    }));
  } else if (isStandby(after)) {
    const message = `The ${title} becomes a standby, and takes no more writes.`;
    edit.report({ risk: 'downtime', message }, edit.take('spec.replica'));
  } else if (isStandby(before)) {
    const verdict = {
      risk: 'data-loss',
      message:
        `The ${title} is promoted, which cannot be undone: it takes writes, and never gets what ` +
        'it has not yet replayed. If its source still runs, both take writes.',
      advice: 'Stop the writes to the source first, and wait until this has caught up.',
      consent: `promote ${title}`,
    } as const;
    edit.report(verdict, edit.take('spec.replica'));
  } else {
    edit.explain([sourcePath(after)], () => ({
      risk: 'safe',
      message: `The source of ${title} is read only when its Cluster is made, so its data stays as it is.`,
    }));
  }
}

export function reviewStandbys(comparison: Comparison): void {
  comparison.ofKind(KINDS.cluster, 'change').forEach(reviewStandby);
}
