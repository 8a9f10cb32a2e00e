// What the last drill, and the checks after the last restore, say of a database or an etcd cluster.
import { stableNames } from '../../core/names';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { named } from '../kubernetes/select';
import type { DrillRecord } from '../records/format';
import { type LastDrill, parseLastDrill } from '../records/last-drill';
import { missedObjectives } from '../records/objectives';
import { describeChecks } from '../session/checks';
import type { Plan } from '../session/plan';
import { journalOf, OURS, type StatusInput } from './input';
import { type Facts, together, unhealthy, unlessDamaged, unprotected, unread } from './row';

/** A drill that is in the file has a row of its own, which says this. */
function outcomeFacts({ rendering }: StatusInput, last: DrillRecord, command: string): Facts {
  const lastDrill = { lastDrill: last.endedAt };
  if (rendering.replicas.some(({ key }) => key === last.replica)) return {};
  if (last.outcome === 'passed') return lastDrill;
  if (last.outcome === 'failed') {
    const fault = describeChecks(last.checks, 'failed');
    return {
      ...lastDrill,
      ...unprotected(`its last drill failed (${fault}); put that right, and run ${command}`),
    };
  }
  const gaps = describeChecks(last.checks, 'not-possible');
  return { ...lastDrill, notes: [`its last drill did not prove it. ${gaps}`] };
}

function objectiveFacts(plan: Plan, timed: DrillRecord | undefined, command: string): Facts {
  const { objectives } = plan;
  const { restoreSeconds, recoveryPointSeconds } = timed ?? {};
  if (!objectives) return {};
  if (!timed) return { notes: [`no drill has measured its objectives yet; run ${command}`] };
  return together(
    { objectives, measured: { recoveryTime: restoreSeconds, recoveryPoint: recoveryPointSeconds } },
    ...missedObjectives(timed, objectives).map((missed) =>
      unprotected(`in its last drill ${missed}`),
    ),
  );
}

/** Until a drill of a later backup has found the pages sound. */
function damageFacts(input: StatusInput, plan: Plan, drills: LastDrill | undefined): Facts {
  const restore = journalOf(input, plan)?.restores.findLast(
    ({ state, table }) => state === 'finished' && !table,
  );
  const damage = describeChecks(restore?.physicalChecks ?? [], 'failed');
  const { startedAt = '', checks = [] } = drills?.timed ?? {};
  const isSound = checks.some(({ name, result }) => name === 'amcheck' && result === 'passed');
  const isCured =
    isSound && drills?.timed?.outcome !== 'failed' && startedAt > (restore?.endedAt ?? '');
  if (!damage || isCured) return {};
  const where = `${plan.environment} ${plan.name}`;
  return unhealthy(
    `restore "${restore?.id}" put damaged data into service (${damage}); repair it, ` +
      `then run "keelson backup ${where}" and "keelson drill ${where}"`,
  );
}

export function drillFacts(input: StatusInput, plan: Plan): Facts {
  const all = input.inventory.within<ConfigMap>(OURS.lastDrills, plan.namespace);
  if (!all) return unread('its last drill');
  const command = `"keelson drill ${plan.environment} ${plan.name}"`;
  return unlessDamaged(() => {
    const drills = parseLastDrill(named(all, stableNames.lastDrill(plan.name)));
    return together(
      drills && outcomeFacts(input, drills.last, command),
      objectiveFacts(plan, drills?.timed, command),
      damageFacts(input, plan, drills),
    );
  });
}
