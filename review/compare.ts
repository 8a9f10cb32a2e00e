import type { Side } from '../charts/side';
import { type Change, worstFirst } from './change';
import { Comparison } from './comparison';
import type { Finding } from './edit';
import { reviewBackups } from './rules/backups';
import { reviewClusters } from './rules/cluster';
import { reviewDrops } from './rules/drops';
import { reviewEtcd } from './rules/etcd';
import { reviewImmutableFields } from './rules/immutable';
import { reviewPlatform } from './rules/platform';
import { reviewReconcilers } from './rules/reconcilers';
import { reviewRemovals } from './rules/removals';
import { reviewTheRest } from './rules/rest';
import { reviewRestores } from './rules/restores';
import { reviewRollouts } from './rules/rollouts';
import { reviewWorkloads } from './rules/workloads';

type Rule = ((comparison: Comparison) => Finding[]) | ((comparison: Comparison) => void);

/**
 * A rule reports on the edits, and returns what concerns no rendered object. Order matters: a
 * field is explained by the first rule that takes it.
 */
const RULES: readonly Rule[] = [
  reviewRemovals,
  reviewBackups,
  reviewRestores,
  reviewDrops,
  reviewPlatform,
  reviewReconcilers,
  reviewClusters,
  reviewRollouts,
  reviewEtcd,
  reviewImmutableFields,
  reviewWorkloads,
  reviewTheRest,
];

const NO_FILE =
  'A removed environment has no file to consent in. First empty it, with the consents, and ' +
  'delete the file in a later change. If it was renamed, keep the old name: it is part of the ' +
  'path of every archive.';

/** Every difference between two sides of one environment, the worst first. */
export function compare(base: Side | undefined, head: Side | undefined): Change[] {
  const environment = (head ?? base)?.name ?? '';
  const consents = new Set(head?.facts?.acceptLoss);
  const comparison = new Comparison(base, head);
  const others = RULES.flatMap((rule) => rule(comparison) ?? []);
  const findings = [...others, ...comparison.edits.flatMap((edit) => edit.findings)];
  return worstFirst(
    findings.map(({ consent, ...finding }): Change => {
      if (consent === undefined) return { ...finding, environment };
      if (!head) return { ...finding, environment, advice: NO_FILE };
      return { ...finding, environment, consent, ...(consents.has(consent) && { accepted: true }) };
    }),
  );
}
