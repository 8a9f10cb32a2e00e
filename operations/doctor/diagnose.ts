// Turns what was read into findings, and drops each symptom that a cause explains.
import { isConnection, type SecretRequest } from '../../constructs/base/generated-secret';
import { named } from '../kubernetes/select';
import { originalsOf } from '../secrets/copies';
import { assess, type Samples } from './assess';
import { distinct, type Finding } from './finding';
import type { ObjectsByNamespace } from './namespace-objects';
import { scaledDown, stuckRollout } from './operators';
import { secretFinding, staleSecret, withoutNamespace } from './secrets';
import type { UnitState } from './unit-state';
import { type Probe, webhookFinding } from './webhooks';

/** Units whose outage explains their dependents' faults. Other dependencies only set an order. */
const SERVES_OTHERS = /^(stores|databases)\.[^.]+$/;

interface Observations {
  readonly byNamespace: ObjectsByNamespace;
  readonly samples: Samples;
  readonly probes: readonly Probe[];
  readonly now: Date;
}

function requestedSecretFindings(
  unitState: UnitState,
  { byNamespace, now }: Observations,
  all: readonly UnitState[],
): Finding[] {
  const check = (request: SecretRequest): Finding | undefined =>
    secretFinding(unitState, request, byNamespace.at(request.namespace), now);
  const isRequested = ({ name, namespace }: SecretRequest): boolean =>
    all.some(({ secrets }) => secrets.some((it) => it.name === name && it.namespace === namespace));
  return unitState.secrets.flatMap((request) => {
    const { namespaces } = byNamespace.everywhere;
    if (namespaces && !named(namespaces, request.namespace))
      return isConnection(request) ? withoutNamespace(unitState, request) : [];
    // Keelson creates all but external Secrets when it deploys the unit.
    if (unitState.absent.length > 0 && request.recipe.kind !== 'external') return [];
    const own = check(request);
    // A copy is missing because its original is.
    const original = own && originalsOf(request).find(check);
    if (original) return isRequested(original) ? [] : (check(original) ?? []);
    return own ?? [];
  });
}

/** `outage` names the dependencies of this unit that are down. */
export function findingsOfUnit(
  unitState: UnitState,
  seen: Observations,
  outage: readonly string[] = [],
  all: readonly UnitState[] = [unitState],
): Finding[] {
  const secrets = requestedSecretFindings(unitState, seen, all);
  const excused = unitState.excused === true || outage.length > 0 || secrets.length > 0;
  const storeIsOut = outage.some((unit) => unit.startsWith('store-'));
  const ofWorkloads = unitState.workloads.flatMap((workload) => {
    const { causes, symptom, archiving } = assess(workload, seen.samples, unitState.planned);
    const found = [
      ...causes,
      ...(symptom && !excused ? [symptom] : []),
      ...(archiving && !storeIsOut && secrets.length === 0 ? [archiving] : []),
    ];
    const special =
      unitState.isOperator && (scaledDown(workload) ?? stuckRollout(workload, found, seen.now));
    return special ? [special] : found;
  });
  const webhooks = seen.probes
    .filter(({ owner }) => owner === unitState.unit)
    .flatMap((probe) => webhookFinding(unitState, probe, seen.byNamespace.everywhere) ?? []);
  const absent = outage.length > 0 && !unitState.isOperator ? [] : unitState.absent;
  const own = [...secrets, ...absent, ...unitState.findings, ...ofWorkloads];
  // A webhook without a pod cannot answer, or be given its CA.
  const explained = isOut(unitState) && own.some(({ code }) => code !== 'NotReady');
  return [...own, ...(explained ? [] : webhooks)];
}

export function isOut({ absent, workloads, isOperator }: UnitState): boolean {
  return (
    absent.length > 0 ||
    workloads.some(({ state, wanted }) => state === 'down' || (isOperator && wanted === 0))
  );
}

export function diagnose(unitStates: readonly UnitState[], seen: Observations): Finding[] {
  const out = new Set<string>();
  const resting = new Set(unitStates.filter(({ excused }) => excused).map(({ unit }) => unit));
  const findings = unitStates.flatMap((unitState) => {
    const outage = unitState.dependsOn.filter((unit) => out.has(unit));
    const waits =
      unitState.path.startsWith('apps.') && unitState.dependsOn.some((unit) => resting.has(unit));
    if (isOut(unitState) && (unitState.isOperator || SERVES_OTHERS.test(unitState.path)))
      out.add(unitState.unit);
    const excused = unitState.excused || waits;
    return findingsOfUnit({ ...unitState, excused }, seen, outage, unitStates);
  });
  const stale = unitStates.flatMap((unitState) =>
    unitState.secrets.flatMap((request) => staleSecret(unitState, request, seen.byNamespace) ?? []),
  );
  return distinct([...findings, ...stale]);
}
