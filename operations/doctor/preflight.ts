// Checks before a run. They stop it only for a fault that is certain and that the run cannot fix.
import type { Rendering, Unit } from '../../charts/plans/rendering';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import { UserError } from '../../core/problem';
import type { BundleReader } from '../../project/files/upstream-files';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import type {
  Certificate,
  Deployment,
  StorageClass,
  Volume,
} from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import { originalsOf } from '../secrets/copies';
import { secretsUsedBy } from '../secrets/used-by';
import type { Session } from '../session/session';
import { NO_SAMPLES } from './assess';
import { findingsOfUnit, isOut } from './diagnose';
import { firstOfEachKind, mayExist } from './examine';
import { distinct, type Finding, formatFinding } from './finding';
import { predictGrowth } from './growth';
import {
  type NamespaceObjects,
  type ObjectsByNamespace,
  type Part,
  readNamespace,
  readNamespaces,
} from './namespace-objects';
import { type Operator, operatorsOf } from './operators';
import { predict } from './predict';
import { predictWaitingCommits } from './replication';
import { secretFinding, unusableSecret } from './secrets';
import { isUnchanged } from './unchanged';
import { operatorState } from './unit-state';
import { versionFindings } from './version';
import { probeWebhooks } from './webhooks';

const PARTS: readonly Part[] = [
  'namespaces',
  'nodes',
  'classes',
  'drivers',
  'volumes',
  'claims',
  'secrets',
  'deployments',
  'clusters',
  'etcd',
  'plugins',
];

interface PreflightOptions {
  readonly readBundle: BundleReader;
  /** The databases and etcd clusters that have a restore due. */
  readonly restoring?: readonly string[];
  readonly onlyWarn?: boolean;
}

interface Run extends PreflightOptions {
  readonly session: Pick<Session, 'api' | 'clock'>;
  readonly rendering: Rendering;
  /** With the objects of their upstream bundles. */
  readonly units: readonly Unit[];
  readonly byNamespace: ObjectsByNamespace;
}

const asWarning = (finding: Finding): Finding => ({ ...finding, mayPass: true });

function rendered<T extends Manifest>({ units }: Run, type: ObjectType): T[] {
  return units.flatMap(({ objects }) => objects).filter((object) => isKind(object, type)) as T[];
}

/** The user's own objects may do anything: fetch a Secret, install a driver, add nodes. */
function ownObjects({ rendering: { environment } }: Run): boolean {
  const before = Object.values(environment.databases).flatMap((database) => database.before);
  return environment.objects.length + before.length > 0;
}

function nodesMayCome({ rendering, byNamespace }: Run): boolean {
  const { nodes = [], deployments } = byNamespace.everywhere;
  return (
    ['gke', 'eks'].includes(rendering.environment.target.kind) ||
    nodes.some(({ spec }) => !/^(k3s:|kind:|$)/.test(spec?.providerID ?? '')) ||
    (deployments?.some(({ metadata }) => /cluster-autoscaler|karpenter/.test(metadata.name)) ??
      true)
  );
}

function isProvided(run: Run, { name, namespace }: SecretRequest): boolean {
  const here = <T extends Manifest>(type: ObjectType): T[] =>
    rendered<T>(run, type).filter(({ metadata }) => metadata.namespace === namespace);
  const madeByOperator = name.replace(/-(app|superuser|ca|server|replication)$/, '');
  const generated = run.units
    .flatMap(({ secrets }) => secrets)
    .filter(({ recipe }) => recipe.kind !== 'external');
  return (
    generated.some((it) => it.name === name && it.namespace === namespace) ||
    here<Certificate>(KINDS.certificate).some(({ spec }) => spec.secretName === name) ||
    named(here(KINDS.secret), name) !== undefined ||
    (madeByOperator !== name && named(here(KINDS.cluster), madeByOperator) !== undefined)
  );
}

/** A controller may add Secrets to a new namespace, so only existing namespaces are checked. */
function isExpected(run: Run, request: SecretRequest): boolean {
  return (
    !isProvided(run, request) && !!named(run.byNamespace.everywhere.namespaces, request.namespace)
  );
}

function unitSecretFindings(run: Run, unit: Unit): Finding[] {
  const { byNamespace, rendering } = run;
  const origin = { environment: rendering.environment.name, path: unit.path };
  const requested = unit.secrets.flatMap((request) => {
    // A copy that exists outlives its original.
    const isCopied = named(byNamespace.at(request.namespace).secrets, request.name);
    const wanted =
      request.recipe.kind === 'external' ? request : !isCopied && originalsOf(request)[0];
    if (!wanted || !isExpected(run, wanted)) return [];
    return secretFinding(origin, wanted, byNamespace.at(wanted.namespace)) ?? [];
  });
  const used = unit.objects
    .filter((object): object is Deployment => isKind(object, KINDS.deployment))
    .filter(({ spec }) => unit.role === 'app' && spec.replicas !== 0)
    .flatMap((deployment) => {
      const { name, namespace = '' } = deployment.metadata;
      const inNamespace = byNamespace.at(namespace);
      // Pods that run keep what they read as they started.
      const mayPass =
        !inNamespace.deployments || named(inNamespace.deployments, name) !== undefined;
      return secretsUsedBy(deployment.spec.template.spec, namespace)
        .filter((use) => isExpected(run, use))
        .flatMap((use) => unusableSecret(origin, use, inNamespace) ?? [])
        .map((finding) => ({ ...finding, mayPass }));
    });
  return [...requested, ...used];
}

function unitFindings(run: Run, unit: Unit): Finding[] {
  const { rendering, byNamespace, restoring = [] } = run;
  const { classes, volumes } = byNamespace.everywhere;
  const toCome: NamespaceObjects = {
    classes: classes && [...rendered<Live<StorageClass>>(run, KINDS.storageClass), ...classes],
    volumes: volumes && [...volumes, ...rendered<Live<Volume>>(run, KINDS.volume)],
  };
  const growing = nodesMayCome(run);
  const replica = rendering.sync.replicas.find(({ key }) => UNIT_NAMES.replica(key) === unit.name);
  const around = ({ metadata }: Manifest): NamespaceObjects => ({
    ...byNamespace.at(metadata.namespace ?? ''),
    ...toCome,
  });
  const placed = (object: Manifest): Finding[] =>
    predict(unit.path, object, around(object), growing);
  const findings = [
    ...unitSecretFindings(run, unit),
    ...unit.objects.flatMap(placed),
    // A copy is made only when one is due.
    ...(replica?.objects ?? []).flatMap(placed).map(asWarning),
  ];
  const isUnawaited = Object.entries(rendering.environment.apps).some(
    ([name, { wait }]) => !wait && UNIT_NAMES.app(name) === unit.name,
  );
  const isRestored = restoring.some((name) =>
    [UNIT_NAMES.database(name), UNIT_NAMES.etcd(name)].includes(unit.name),
  );
  // A restore makes a new Cluster. Nothing else that the run applies can fix these.
  const ofChanges = unit.objects
    .filter((object): object is ClusterManifest => isKind(object, KINDS.cluster) && !isRestored)
    .flatMap((cluster) => [
      predictGrowth(unit.path, cluster, around(cluster)),
      predictWaitingCommits(unit.path, cluster, around(cluster)),
    ])
    .filter((finding) => finding !== undefined);
  const mayBeFixed = isUnawaited || isRestored || ownObjects(run);
  return [...(mayBeFixed ? findings.map(asWarning) : findings), ...ofChanges];
}

async function operatorFindings(run: Run, operator: Operator): Promise<Finding[]> {
  const { session, rendering, units } = run;
  if (operator.missing) {
    if (!operator.external) return [];
    return [ownObjects(run) ? asWarning(operator.missing) : operator.missing];
  }
  const withoutPods = operatorState(operator, rendering, run.byNamespace);
  const namespace = operator.deployments[0]?.metadata.namespace ?? '';
  if (withoutPods.workloads.every(({ state, wanted }) => state === 'healthy' && wanted > 0))
    return [];

  // Only now are its pods worth reading.
  const closer = {
    ...run.byNamespace.at(namespace),
    ...(await readNamespace(session, namespace, ['pods', 'events'])),
  };
  const byNamespace = {
    ...run.byNamespace,
    at: (name: string) => (name === namespace ? closer : run.byNamespace.at(name)),
  };
  const unitState = operatorState(operator, rendering, byNamespace);
  const seen = { byNamespace, samples: NO_SAMPLES, probes: [], now: session.clock.now() };
  const findings = findingsOfUnit(unitState, seen);
  const unit = units.find(({ name }) => name === operator.unit);
  const mayFix =
    ownObjects(run) ||
    (unit !== undefined &&
      (findings.some(({ object }) => object.startsWith('Secret ')) ||
        !(await isUnchanged(session, unit.objects, namespace))));
  if (mayFix || !isOut(unitState)) return findings.map(asWarning);
  // A container that crashed once may come up; one that keeps crashing has shown that it will not.
  const keepsCrashing = unitState.workloads
    .flatMap(({ pods }) => pods)
    .flatMap(({ status }) => status?.containerStatuses ?? [])
    .some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff');
  return findings.map((finding) =>
    finding.code === 'Crashing' && keepsCrashing ? { ...finding, mayPass: false } : finding,
  );
}

/** Resolves to warnings, or throws before anything has changed. */
export async function preflight(
  session: Run['session'],
  rendering: Rendering,
  options: PreflightOptions,
): Promise<string[]> {
  const units: Unit[] = [];
  for (const unit of rendering.units) {
    const upstream = (await Promise.all(unit.bundles.map(options.readBundle))).flat();
    units.push({ ...unit, objects: [...upstream, ...unit.objects] });
  }
  const byNamespace = await readNamespaces(session, rendering, PARTS);
  const run: Run = { ...options, session, rendering, units, byNamespace };
  const isUnseen = operatorsOf(rendering, byNamespace, () => false).some(
    ({ external, missing }) => external && missing?.code === 'MissingOperator',
  );
  const probes = isUnseen ? await probeWebhooks(session, rendering) : [];
  const operators = operatorsOf(rendering, byNamespace, mayExist(probes));
  const findings = [
    ...(await versionFindings(session, rendering.environment)),
    ...(await Promise.all(operators.map((operator) => operatorFindings(run, operator)))).flat(),
    ...units
      // The user's own objects may have any shape, and are for the API server to judge.
      .filter(({ name }) => name !== UNIT_NAMES.objects && !name.startsWith(UNIT_NAMES.before('')))
      .flatMap((unit) => unitFindings(run, unit)),
  ];
  const certain = distinct(findings.filter(({ mayPass }) => !mayPass));
  if (certain.length > 0 && !options.onlyWarn) {
    const override = 'To go on regardless, run "pulumi config set keelson:preflight warn".';
    throw new UserError(
      `${certain.map(formatFinding).join('\n')}\nNothing was changed. ${override}`,
    );
  }
  const kinds = firstOfEachKind(byNamespace.unread).map(({ kind }) => kind);
  const unchecked = `not checked beforehand, as they cannot be listed: ${kinds.join(', ')}`;
  return [...distinct(findings).map(formatFinding), ...(kinds.length > 0 ? [unchecked] : [])];
}
