// What can be known before a run. It stops one only for a certain fault that the run cannot cure.
import type { Rendering, Unit } from '../../../charts/plans/rendering';
import { UNIT_NAMES } from '../../../charts/units/unit-builder';
import type { SecretRequest } from '../../../constructs/base/generated-secret';
import type { BundleReference } from '../../../constructs/base/upstream-bundle';
import { isKind, KINDS } from '../../../core/kinds';
import type { Manifest, ObjectType } from '../../../core/manifest';
import { UserError } from '../../../core/problem';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import type { Live } from '../../kubernetes/api';
import { named } from '../../kubernetes/select';
import type { Certificate, Deployment, StorageClass, Volume } from '../../kubernetes/workloads';
import { secretsUsedBy } from '../../secrets/used-by';
import type { Session } from '../../session/session';
import { NO_SAMPLES } from './assess';
import { isOut, originalOf, wardFindings } from './diagnose';
import { firstOfEachKind, mayExist } from './examine';
import { distinct, type Finding, formatFinding } from './finding';
import { foreseeGrowth } from './growth';
import { type Part, readSite, readSites, type Site, type Sites } from './namespace-objects';
import { type Operator, operatorsOf } from './operators';
import { foresee, liveOfKind } from './predict';
import { foreseeWaitingCommits } from './replication';
import { secretFinding, unusableSecret } from './secrets';
import { isUnchanged } from './unchanged';
import { operatorWard } from './unit-state';
import { probeWebhooks } from './webhooks';

const PARTS: readonly Part[] = [
  'namespaces',
  'nodes',
  'classes',
  'volumes',
  'claims',
  'secrets',
  'deployments',
  'clusters',
  'etcd',
  'plugins',
];

interface PreflightOptions {
  readonly readBundle: (bundle: BundleReference) => Promise<Manifest[]>;
  /** The databases and etcd clusters that have a restore due. */
  readonly restoring?: readonly string[];
  readonly onlyWarn?: boolean;
}

interface Run extends PreflightOptions {
  readonly session: Pick<Session, 'api' | 'clock'>;
  readonly rendering: Rendering;
  /** With the objects of their upstream bundles. */
  readonly units: readonly Unit[];
  readonly sites: Sites;
}

const doubted = (finding: Finding): Finding => ({ ...finding, mayPass: true });

function rendered<T extends Manifest>({ units }: Run, type: ObjectType): T[] {
  return units.flatMap(({ objects }) => objects).filter((object) => isKind(object, type)) as T[];
}

/** The user's own objects may do anything: fetch a Secret, install a driver, add nodes. */
function ownObjects({ rendering: { environment } }: Run): boolean {
  const before = Object.values(environment.databases).flatMap((database) => database.before);
  return environment.objects.length + before.length > 0;
}

function nodesMayCome({ rendering, sites }: Run): boolean {
  const { nodes = [], deployments } = sites.everywhere;
  return (
    rendering.environment.target.kind === 'gke' ||
    nodes.some(({ spec }) => !/^(k3s:|kind:|$)/.test(spec?.providerID ?? '')) ||
    (deployments?.some(({ metadata }) => /cluster-autoscaler|karpenter/.test(metadata.name)) ??
      true)
  );
}

function isProvided(run: Run, { name, namespace }: SecretRequest): boolean {
  const here = ({ metadata }: Manifest): boolean => metadata.namespace === namespace;
  const madeByOperator = name.replace(/-(app|superuser|ca|server|replication)$/, '');
  return (
    run.units
      .flatMap(({ secrets }) => secrets)
      .some(
        (it) => it.name === name && it.namespace === namespace && it.recipe.kind !== 'external',
      ) ||
    rendered<Certificate>(run, KINDS.certificate)
      .filter(here)
      .some(({ spec }) => spec.secretName === name) ||
    named(rendered(run, KINDS.secret).filter(here), name) !== undefined ||
    (madeByOperator !== name &&
      named(rendered(run, KINDS.cluster).filter(here), madeByOperator) !== undefined)
  );
}

/** Something may fill a namespace as soon as it is made, so only one that exists is looked into. */
function isExpected(run: Run, request: SecretRequest): boolean {
  return !isProvided(run, request) && !!named(run.sites.everywhere.namespaces, request.namespace);
}

function unitSecretFindings(run: Run, unit: Unit): Finding[] {
  const { sites, rendering } = run;
  const origin = { environment: rendering.environment.name, path: unit.path };
  const requested = unit.secrets.flatMap((request) => {
    // A copy that exists outlives its original.
    const isCopied = named(sites.at(request.namespace).secrets, request.name);
    const wanted = request.recipe.kind === 'external' ? request : !isCopied && originalOf(request);
    if (!wanted || !isExpected(run, wanted)) return [];
    return secretFinding(origin, wanted, sites.at(wanted.namespace)) ?? [];
  });
  const used = unit.objects
    .filter((object): object is Deployment => isKind(object, KINDS.deployment))
    .filter(({ spec }) => unit.role === 'app' && spec.replicas !== 0)
    .flatMap((deployment) => {
      const { name, namespace = '' } = deployment.metadata;
      const site = sites.at(namespace);
      // Pods that run keep what they read as they started.
      const mayPass = !site.deployments || named(liveOfKind(deployment, site), name) !== undefined;
      return secretsUsedBy(deployment.spec.template.spec, namespace)
        .filter((use) => isExpected(run, use))
        .flatMap((use) => unusableSecret(origin, use, site) ?? [])
        .map((finding) => ({ ...finding, mayPass }));
    });
  return [...requested, ...used];
}

function unitFindings(run: Run, unit: Unit): Finding[] {
  const { rendering, sites, restoring = [] } = run;
  const { classes, volumes } = sites.everywhere;
  const toCome: Site = {
    classes: classes && [...rendered<Live<StorageClass>>(run, KINDS.storageClass), ...classes],
    volumes: volumes && [...volumes, ...rendered<Live<Volume>>(run, KINDS.volume)],
  };
  const growing = nodesMayCome(run);
  const replica = rendering.sync.replicas.find(({ key }) => UNIT_NAMES.replica(key) === unit.name);
  const placed = (object: Manifest): Finding[] => {
    const site = { ...sites.at(object.metadata.namespace ?? ''), ...toCome };
    return foresee(unit.path, object, site, growing);
  };
  const findings = [
    ...unitSecretFindings(run, unit),
    ...unit.objects.flatMap(placed),
    // A copy is made only when one is due.
    ...(replica?.objects ?? []).flatMap(placed).map(doubted),
  ];
  const isUnawaited = Object.entries(rendering.environment.apps).some(
    ([name, { wait }]) => !wait && UNIT_NAMES.app(name) === unit.name,
  );
  const isRestored = restoring.some((name) =>
    [UNIT_NAMES.database(name), UNIT_NAMES.etcd(name)].includes(unit.name),
  );
  // A restore makes a new Cluster. Nothing else that the run applies can cure these.
  const ofChanges = unit.objects
    .filter((object): object is ClusterManifest => isKind(object, KINDS.cluster) && !isRestored)
    .flatMap((cluster) => {
      const site = { ...sites.at(cluster.metadata.namespace ?? ''), ...toCome };
      return [foreseeGrowth, foreseeWaitingCommits].flatMap((look) =>
        look(unit.path, cluster, site),
      );
    });
  const mayBeCured = isUnawaited || isRestored || ownObjects(run);
  return [...(mayBeCured ? findings.map(doubted) : findings), ...ofChanges];
}

async function operatorFindings(run: Run, operator: Operator): Promise<Finding[]> {
  const { session, rendering, units } = run;
  if (operator.missing) {
    if (!operator.external) return [];
    return [ownObjects(run) ? doubted(operator.missing) : operator.missing];
  }
  const glance = operatorWard(operator, rendering, run.sites);
  const namespace = operator.deployments[0]?.metadata.namespace ?? '';
  if (glance.patients.every(({ state, wanted }) => state === 'healthy' && wanted > 0)) return [];

  // Only now are its pods worth reading.
  const closer = {
    ...run.sites.at(namespace),
    ...(await readSite(session, namespace, ['pods', 'events'])),
  };
  const sites = {
    ...run.sites,
    at: (name: string) => (name === namespace ? closer : run.sites.at(name)),
  };
  const ward = operatorWard(operator, rendering, sites);
  const seen = { sites, samples: NO_SAMPLES, probes: [], now: session.clock.now() };
  const findings = wardFindings(ward, seen);
  const unit = units.find(({ name }) => name === operator.unit);
  const mayCure =
    ownObjects(run) ||
    (unit !== undefined &&
      (findings.some(({ object }) => object.startsWith('Secret ')) ||
        !(await isUnchanged(session, unit.objects, namespace))));
  if (mayCure || !isOut(ward)) return findings.map(doubted);
  // A container that crashed once may come up; one that keeps crashing has shown that it will not.
  const keepsCrashing = ward.patients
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
  const sites = await readSites(session, rendering, PARTS);
  const run: Run = { ...options, session, rendering, units, sites };
  const isUnseen = operatorsOf(rendering, sites, () => false).some(
    ({ external, missing }) => external && missing?.code === 'MissingOperator',
  );
  const probes = isUnseen ? await probeWebhooks(session, rendering) : [];
  const operators = operatorsOf(rendering, sites, mayExist(probes));
  const findings = [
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
  const kinds = firstOfEachKind(sites.unread).map(({ kind }) => kind);
  return [
    ...distinct(findings).map(formatFinding),
    ...(kinds.length > 0
      ? [`not checked beforehand, as they cannot be listed: ${kinds.join(', ')}`]
      : []),
  ];
}
