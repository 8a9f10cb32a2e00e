import type * as pulumi from '@pulumi/pulumi';
import { upgradesOf } from '../../charts/plans/history';
import type { Rendering, Unit } from '../../charts/plans/rendering';
import { needsCertManager } from '../../charts/platform/operators';
import { publishersToAwait } from '../../charts/postgres/logical-replication';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { type Wave, waveOf } from '../../charts/units/waves';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { shortHash } from '../../core/names';
import { rolloutPlanOf } from '../../operations/postgres/rollout/plan';
import { canopyPlans } from '../../operations/replicas/canopy-snapshot';
import type { WebhookOwner } from '../../operations/runtime/webhooks';
import { applicationsIn } from '../../operations/secrets/applications';
import { isKept, withoutKept } from '../../operations/secrets/kept';
import { wantedSecrets } from '../../operations/secrets/leftovers';
import { isEtcd, namesOf, type Plan } from '../../operations/session/plan';
import type { BundleReader } from '../../project/files/upstream-files';
import { registerAws } from './aws';
import { Bridge } from './bridge';
import type { Children } from './children';
import { type CloudResources, NO_CLOUD_RESOURCES } from './cloud';
import { registerGoogleCloud } from './google-cloud';
import type { LiveFindings } from './live-checks';
import { addStep } from './step-resource';
import type { StepInputs, StepName } from './steps';

type Resources = pulumi.Resource[];
type StepsAround = { before: Resources; after: (applied: Resources) => Resources };

interface Outcome {
  /** What a dependent unit waits for. */
  readonly usable: Resources;
  /** For a database, its proof of health and backups, which a copy of it waits for. */
  readonly verified: Resources;
}

function registerCloud(children: Children, { environment, replicas }: Rendering): CloudResources {
  const { target } = environment;
  if (target.kind === 'gke') return registerGoogleCloud(children, target, replicas);
  return target.kind === 'eks' ? registerAws(children, target, replicas) : NO_CLOUD_RESOURCES;
}

/** Turns the order that the rendering states into `dependsOn`, with the steps in their places. */
class Registrar {
  private readonly cloud: CloudResources;
  private readonly bridge: Bridge;
  private readonly outcomes = new Map<string, Outcome>();
  private readonly plans: ReadonlyMap<string, Plan>;
  private readonly awaited: ReadonlySet<string>;
  private readonly externalWebhooks: Resources = [];

  constructor(
    private readonly children: Children,
    private readonly rendering: Rendering,
    private readonly pending: LiveFindings,
  ) {
    const { environment, databases, etcd } = rendering;
    this.cloud = registerCloud(children, rendering);
    this.bridge = new Bridge(children);
    for (const cluster of pending.kept) this.bridge.release(cluster);
    this.plans = new Map([...databases, ...etcd].map((plan) => [namesOf(plan).unit, plan]));
    const apps = Object.entries(environment.apps).filter(([, { wait }]) => wait);
    this.awaited = new Set([
      ...apps.map(([name]) => UNIT_NAMES.app(name)),
      // Pulumi's own wait for a store ends once its old pod is told to stop, with its old keys.
      ...Object.keys(environment.stores).map(UNIT_NAMES.store),
    ]);
    if (environment.operator.external && databases.length + rendering.sync.replicas.length > 0)
      this.externalWebhooks.push(...this.webhook('operator', []));
    if (environment.certManager.external && needsCertManager(environment)) {
      this.externalWebhooks.push(...this.webhook('cert-manager', []));
    }
  }

  add(unit: Unit, upstream: readonly Manifest[]): void {
    const plan = this.plans.get(unit.name);
    const objects = [...upstream, ...unit.objects];
    const { environment } = this.rendering;
    // Only its subscriptions wait for a publisher, whose fault must not hold up a restore.
    const source = plan && !isEtcd(plan) ? plan.copiedFrom?.name : undefined;
    const publishers = (plan && !isEtcd(plan) ? publishersToAwait(environment, plan.name) : [])
      .filter((name) => name !== source)
      .map(UNIT_NAMES.database);
    let previous = [
      ...this.externalWebhooks,
      ...(this.cloud.byUnit.get(unit.name) ?? []),
      ...unit.dependsOn
        .filter((name) => !publishers.includes(name))
        .flatMap((name) => this.outcomes.get(name)?.[plan ? 'verified' : 'usable'] ?? []),
    ];
    // A new apiVersion is a create and a delete. Were the create to succeed, the object would go.
    const isUsers = unit.name === UNIT_NAMES.objects || unit.name.startsWith(UNIT_NAMES.before(''));
    const restoring = plan !== undefined && this.pending.restoring?.includes(plan.name);
    const upgrading = plan !== undefined && this.pending.upgrading?.includes(plan.name);
    const resizing = plan !== undefined && this.pending.resizing?.includes(plan.name);
    const isEdited = restoring || upgrading || resizing;
    const apply = (wave: Wave): void => {
      const options = {
        dependsOn: previous,
        adopt: plan !== undefined,
        afterRestore: wave === 'workloads' ? isEdited : restoring && wave === 'dependents',
        skipAwait: unit.role === 'app',
      };
      const members = objects.filter((object) => waveOf(object) === wave);
      if (members.length > 0)
        previous = members.map((object) =>
          this.bridge.register(object, {
            ...options,
            ...(isKind(object, KINDS.subscription) && {
              dependsOn: [...options.dependsOn, ...this.verified(publishers)],
            }),
            upstream: upstream.includes(object),
            marked: !isUsers && this.pending.isMarked?.(object),
          }),
        );
    };

    apply('foundations');
    apply('settings');
    const unkept = withoutKept(unit.secrets);
    if (unkept.length > 0) previous = this.step('Secrets', unit.name, unkept, previous);
    if (plan?.secrets.some(isKept)) previous = this.step('KeptSecrets', unit.name, plan, previous);
    const steps = plan ? this.stepsAround(unit.name, plan, previous) : undefined;
    previous = steps?.before ?? previous;
    apply('workloads');
    apply('dependents');
    if (unit.role === 'operator' || unit.role === 'cert-manager') {
      previous = this.webhook(unit.role, previous, shortHash(JSON.stringify(unit.bundles)));
    }
    if (unit.name === UNIT_NAMES.replicaOperator) previous = this.webhook('pgro', previous);
    const [application] = applicationsIn([unit]);
    if (application) previous = this.step('NewPassword', unit.name, application, previous);
    if (this.awaited.has(unit.name)) previous = this.available(unit, previous);
    const verified = steps?.after(previous) ?? previous;
    // An application that rolls while its database is down would hold up the report of a failure.
    this.outcomes.set(unit.name, { usable: upgrading ? verified : previous, verified });
  }

  /** Last, when no object that is to stay names them any more. */
  addLeftovers(): void {
    const applied = [...this.outcomes.values()].flatMap(({ usable }) => usable);
    this.step('Leftovers', 'secrets', wantedSecrets(this.rendering.units), applied);
  }

  /** One step for all, since the cap on restores in flight is shared. */
  addReplicaSteps(): void {
    const { units, sync } = this.rendering;
    for (const plan of canopyPlans(this.rendering)) {
      const unit = UNIT_NAMES.replica(plan.key);
      this.step('CanopySnapshot', unit, plan, this.verified([unit, UNIT_NAMES.sync]));
    }
    if (sync.replicas.length === 0) return;
    const needed = units
      .filter(({ role, name }) => role === 'replica' || name === UNIT_NAMES.sync)
      .flatMap(({ name, dependsOn }) => [name, ...dependsOn]);
    this.step('Replicas', 'replicas', sync, this.verified([...new Set(needed)]));
  }

  verified(units: readonly string[]): Resources {
    return units.flatMap((unit) => this.outcomes.get(unit)?.verified ?? []);
  }

  /** Only after its database is ready, so that a failure there ends the run at once. */
  private available({ name, path, objects, dependsOn }: Unit, after: Resources): Resources {
    const deployment = objects.find((object) => isKind(object, KINDS.deployment));
    if (!deployment) return after;
    const { metadata } = deployment;
    const input = {
      environment: this.rendering.environment.name,
      path,
      name: metadata.name,
      namespace: metadata.namespace ?? 'default',
      revision: shortHash(JSON.stringify(deployment)),
    };
    return this.step('Available', name, input, [...after, ...this.verified(dependsOn)]);
  }

  /** Registers the steps that come before a cluster. `after` registers those that follow it. */
  private stepsAround(subject: string, plan: Plan, previous: Resources): StepsAround {
    if (isEtcd(plan)) {
      const restored = this.step('EtcdRestore', subject, plan, previous);
      const before = this.step('EtcdSnapshot', subject, plan, restored);
      return { before, after: (applied) => this.step('EtcdReady', subject, plan, applied) };
    }
    const rollout = rolloutPlanOf(this.rendering, plan.name);
    const rolling = (step: 'RolloutToken' | 'Rollout', after: Resources): Resources =>
      rollout.wanted ? this.step(step, subject, rollout, after) : after;
    const restored = this.step('Restore', subject, plan, rolling('RolloutToken', previous));
    // A file that withdraws an upgrade no longer has its entry.
    const upgrades =
      upgradesOf(plan.history).length > 0 || this.pending.upgrading?.includes(plan.name);
    const backsUp = plan.backupBeforeChange || upgrades;
    return {
      before: backsUp ? this.step('Backup', subject, plan, restored) : restored,
      after: (applied) => rolling('Rollout', this.step('Ready', subject, plan, applied)),
    };
  }

  /** `install` changes with the installation, so that an upgrade is waited for too. */
  private webhook(owner: WebhookOwner, after: Resources, install?: string): Resources {
    const { name: environment, operator } = this.rendering.environment;
    const namespace = owner === 'operator' ? operator.namespace : 'default';
    const input = { owner, namespace, install, environment };
    return this.step('Webhook', owner, input, [...after, ...this.cloud.network]);
  }

  private step<Name extends StepName>(
    step: Name,
    subject: string,
    input: StepInputs[Name],
    after: Resources,
  ): Resources {
    return [addStep(this.children, step, subject, input, after)];
  }
}

/** Resolves to what proves each database healthy, by its name. */
export async function registerUnits(
  children: Children,
  rendering: Rendering,
  readBundle: BundleReader,
  pending: LiveFindings,
): Promise<Map<string, Resources>> {
  // Every file is read first, so that a missing one stops the run before anything has changed.
  const upstream = new Map<Unit, Manifest[]>();
  for (const unit of rendering.units) {
    upstream.set(unit, (await Promise.all(unit.bundles.map(readBundle))).flat());
  }
  const registrar = new Registrar(children, rendering, pending);
  for (const [unit, objects] of upstream) registrar.add(unit, objects);
  registrar.addReplicaSteps();
  registrar.addLeftovers();
  return new Map(
    rendering.databases.map(({ name }) => [name, registrar.verified([UNIT_NAMES.database(name)])]),
  );
}
