// From all that was read to the findings: causes, and no symptom that a cause explains.
import type { SecretRequest } from '../../../constructs/base/generated-secret';
import { named } from '../../kubernetes/select';
import { assess, type Samples } from './assess';
import { distinct, type Finding } from './finding';
import type { Sites } from './namespace-objects';
import { scaledDown, stuckRollout } from './operators';
import { secretFinding, staleSecret } from './secrets';
import type { Ward } from './unit-state';
import { type Probe, webhookFindings } from './webhooks';

/** Other units come first only for the sake of order, so their outage explains nothing. */
const SERVES_OTHERS = /^(stores|databases)\.[^.]+$/;

interface Observations {
  readonly sites: Sites;
  readonly samples: Samples;
  readonly probes: readonly Probe[];
  readonly now: Date;
}

/** A copy is missing because its original is. */
export function originalOf({ recipe }: SecretRequest): SecretRequest | undefined {
  if (recipe.kind !== 'copy') return undefined;
  return { ...recipe.from, recipe: { kind: 'external', keys: recipe.keys } };
}

function wardSecretFindings(
  ward: Ward,
  { sites, now }: Observations,
  all: readonly Ward[],
): Finding[] {
  const check = (request: SecretRequest): Finding | undefined =>
    secretFinding(ward, request, sites.at(request.namespace), now);
  const isRequested = ({ name, namespace }: SecretRequest): boolean =>
    all.some(({ secrets }) => secrets.some((it) => it.name === name && it.namespace === namespace));
  return ward.secrets.flatMap((request) => {
    const { namespaces } = sites.everywhere;
    if (namespaces && !named(namespaces, request.namespace)) return [];
    // Deploying it makes those that are ours.
    if (ward.absent.length > 0 && request.recipe.kind !== 'external') return [];
    const own = check(request);
    const original = own && originalOf(request);
    const source = original && check(original);
    if (source) return isRequested(original) ? [] : [source];
    return own ?? [];
  });
}

/**
 * `outage` holds the units, among those that it depends on, that do not work. `all` is every ward.
 */
export function wardFindings(
  ward: Ward,
  seen: Observations,
  outage: readonly string[] = [],
  all: readonly Ward[] = [ward],
): Finding[] {
  const secrets = wardSecretFindings(ward, seen, all);
  const excused = ward.excused === true || outage.length > 0 || secrets.length > 0;
  const storeIsOut = outage.some((unit) => unit.startsWith('store-'));
  const ofPatients = ward.patients.flatMap((patient) => {
    const { causes, symptom, archiving } = assess(patient, seen.samples, ward.planned);
    const found = [
      ...causes,
      ...(symptom && !excused ? [symptom] : []),
      ...(archiving && !storeIsOut && secrets.length === 0 ? [archiving] : []),
    ];
    const special =
      ward.isOperator && (scaledDown(patient) ?? stuckRollout(patient, found, seen.now));
    return special ? [special] : found;
  });
  const webhooks = seen.probes
    .filter(({ owner }) => owner === ward.unit)
    .flatMap((probe) => webhookFindings(ward, probe, seen.sites.everywhere));
  const absent = outage.length > 0 && !ward.isOperator ? [] : ward.absent;
  const own = [...secrets, ...absent, ...ward.findings, ...ofPatients];
  // A webhook without a pod cannot answer, or be given its CA.
  const explained = isOut(ward) && own.some(({ code }) => code !== 'NotReady');
  return [...own, ...(explained ? [] : webhooks)];
}

export function isOut({ absent, patients, isOperator }: Ward): boolean {
  return (
    absent.length > 0 ||
    patients.some(({ state, wanted }) => state === 'down' || (isOperator && wanted === 0))
  );
}

export function diagnose(wards: readonly Ward[], seen: Observations): Finding[] {
  const out = new Set<string>();
  const resting = new Set(wards.filter(({ excused }) => excused).map(({ unit }) => unit));
  const findings = wards.flatMap((ward) => {
    const outage = ward.dependsOn.filter((unit) => out.has(unit));
    const waits = ward.path.startsWith('apps.') && ward.dependsOn.some((unit) => resting.has(unit));
    if (isOut(ward) && (ward.isOperator || SERVES_OTHERS.test(ward.path))) out.add(ward.unit);
    return wardFindings({ ...ward, excused: ward.excused || waits }, seen, outage, wards);
  });
  const stale = wards.flatMap((ward) =>
    ward.secrets.flatMap((request) => staleSecret(ward, request, seen.sites)),
  );
  return distinct([...findings, ...stale]);
}
