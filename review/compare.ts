import type { Side } from '../charts/environment/side';
import { consentsOn } from '../charts/units/consents';
import { CONSENTS_ANNOTATION } from '../constructs/policies/backup-guard';
import { describeObject } from '../core/manifest';
import { type Change, worstFirst } from './change';
import { Comparison } from './comparison';
import { annotationPath, type Finding } from './edit';
import { reviewAddresses } from './rules/addresses';
import { reviewAuthentication } from './rules/authentication';
import { reviewBackups } from './rules/backups';
import { reviewClusters } from './rules/cluster';
import { reviewCreations } from './rules/creations';
import { reviewDrops } from './rules/drops';
import { reviewEtcd } from './rules/etcd';
import { reviewHarmless } from './rules/harmless';
import { reviewImages } from './rules/images';
import { reviewImmutableFields } from './rules/immutable';
import { reviewLogicalDatabases } from './rules/logical-databases';
import { reviewMonitoring } from './rules/monitoring';
import { reviewNetworkPolicies } from './rules/network-policies';
import { reviewPlatform } from './rules/platform';
import { reviewPoolers } from './rules/poolers';
import { reviewReach } from './rules/reach';
import { reviewReconcilers } from './rules/reconcilers';
import { reviewRedundancy } from './rules/redundancy';
import { reviewRemovals } from './rules/removals';
import { reviewReplicas } from './rules/replicas';
import { reviewTheRest } from './rules/rest';
import { reviewRestores } from './rules/restores';
import { reviewRoles } from './rules/roles';
import { reviewRollouts } from './rules/rollouts';
import { reviewSafeguards } from './rules/safeguards';
import { reviewSchedules } from './rules/schedules';
import { reviewStandbys } from './rules/standbys';
import { reviewStoreAccess } from './rules/store-access';
import { reviewPublisherChanges } from './rules/subscriptions';
import { reviewDurability, reviewSynchronous } from './rules/synchronous';
import { reviewVolumeSnapshots } from './rules/volume-snapshots';
import { reviewWarnings } from './rules/warnings';
import { reviewWorkloads } from './rules/workloads';

type Rule = ((comparison: Comparison) => Finding[]) | ((comparison: Comparison) => void);

/**
 * A rule reports on the edits, and returns what concerns no rendered object. Order matters: a
 * field is explained by the first rule that takes it.
 */
const RULES: readonly Rule[] = [
  reviewRemovals,
  reviewBackups,
  reviewPublisherChanges,
  reviewRestores,
  reviewVolumeSnapshots,
  reviewDrops,
  reviewPlatform,
  reviewReconcilers,
  reviewStandbys,
  reviewSynchronous,
  reviewClusters,
  reviewImages,
  reviewDurability,
  reviewRollouts,
  reviewEtcd,
  reviewImmutableFields,
  reviewRedundancy,
  reviewRoles,
  reviewReach,
  reviewAddresses,
  reviewNetworkPolicies,
  reviewLogicalDatabases,
  reviewSchedules,
  reviewStoreAccess,
  reviewReplicas,
  reviewMonitoring,
  reviewSafeguards,
  reviewAuthentication,
  reviewPoolers,
  reviewWorkloads,
  reviewWarnings,
  reviewHarmless,
  reviewCreations,
  reviewTheRest,
];

const NO_FILE =
  'A removed environment has no file to consent in. First empty it, with the consents, and ' +
  'delete the file in a later change. If it was renamed, keep the old name: it is part of the ' +
  'path of every archive.';

const SPENT =
  'The file has this consent already, from an earlier change, and it counts only once. ' +
  'To consent again, add the same line a second time.';

/** The base's consents, by object. A live base has no file, so its annotations are read. */
function earlierConsents({ base, edits }: Comparison): (object: string) => readonly string[] {
  const facts = base?.facts;
  if (facts) return () => facts.acceptLoss;
  const annotated = new Map(
    edits.map(({ object, before }) => [describeObject(object), before && consentsOn(before)]),
  );
  return (object) => annotated.get(object) ?? [];
}

/** Every difference between two sides of one environment, the worst first. */
export function compare(base: Side | undefined, head: Side | undefined): Change[] {
  const environment = (head ?? base)?.name ?? '';
  const comparison = new Comparison(base, head);
  // A consent that comes or goes is no change to an object.
  for (const edit of comparison.edits) edit.take(annotationPath(CONSENTS_ANNOTATION));
  const others = RULES.flatMap((rule) => rule(comparison) ?? []);
  const findings = [...others, ...comparison.edits.flatMap((edit) => edit.findings)];
  const earlier = earlierConsents(comparison);
  return worstFirst(
    findings.map(({ consent, ...finding }): Change => {
      if (consent === undefined) return { ...finding, environment };
      if (!head) return { ...finding, environment, advice: NO_FILE };
      const [given = 0, spent = 0] = [head.facts?.acceptLoss ?? [], earlier(finding.object)].map(
        (lines) => lines.filter((line) => line === consent).length,
      );
      const change = { ...finding, environment, consent };
      if (given > spent) return { ...change, accepted: true };
      return given > 0 ? { ...change, advice: SPENT } : change;
    }),
  );
}
