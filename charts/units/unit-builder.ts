import { ApiObject, App, Chart } from 'cdk8s';
import { secretsIn } from '../../constructs/base/generated-secret';
import { bundlesIn } from '../../constructs/base/upstream-bundle';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS } from '../../core/names';
import type { Problem } from '../../core/problem';
import type { Unit } from '../plans/rendering';
import type { Environment } from '../schema/environment';
import { withCeilings } from './ceilings';
import { isJudgedByConsent, withConsents } from './consents';
import { applyOverrides, type Overrides } from './overrides';
import { protect } from './protection';
import { inWaveOrder } from './waves';

export const UNIT_NAMES = {
  namespaces: 'namespaces',
  volumes: 'volumes',
  objects: 'objects',
  admission: 'admission',
  certManager: 'cert-manager',
  operator: 'cloudnative-pg',
  plugin: 'barman-cloud',
  store: (name: string): string => `store-${name}`,
  before: (database: string): string => `before-${database}`,
  database: (name: string): string => `database-${name}`,
  connections: (database: string): string => `connections-${database}`,
  disks: (database: string): string => `disks-${database}`,
  etcdOperator: 'operator-etcd',
  etcd: (name: string): string => `etcd-${name}`,
  replicaOperator: 'operator-replicas',
  replica: (key: string): string => `replica-${key}`,
  sync: 'sync',
  drills: (namespace: string): string => `drills-${namespace}`,
  app: (name: string): string => `app-${name}`,
} as const;

export interface UnitOptions extends Pick<Unit, 'name' | 'path'> {
  /** @default 'support' */
  readonly role?: Unit['role'];
  /** May name units that this environment does not have. */
  readonly dependsOn?: readonly string[];
  readonly protect?: boolean;
  readonly overrides?: Overrides;
  /** Objects given as they are, beside those that constructs make. */
  readonly objects?: readonly Manifest[];
}

/** Collects the units of an environment, and what was found wrong on the way. */
export class UnitBuilder {
  readonly units: Unit[] = [];
  readonly problems: Problem[] = [];

  constructor(readonly environment: Environment) {}

  readonly report = (problem: Problem): void => void this.problems.push(problem);

  warn(path: string, message: string): void {
    this.report({ path, message, warning: true });
  }

  /** With what the admission policies read from it. */
  private annotated(made: Manifest): Manifest {
    const { name, acceptLoss, admissionPolicy } = this.environment;
    const object = isJudgedByConsent(made) ? withConsents(made, acceptLoss) : made;
    const hasGenerations = isKind(made, KINDS.cluster) || isKind(made, KINDS.etcdCluster);
    const annotations = { [ANNOTATIONS.renderedFor]: name };
    return admissionPolicy && hasGenerations
      ? merge(object, { metadata: { annotations } })
      : object;
  }

  add(options: UnitOptions): void;
  add<T>(options: UnitOptions, fill: (chart: Chart) => T): T;
  add<T>(options: UnitOptions, fill?: (chart: Chart) => T): T | undefined {
    // An App each: cdk8s walks a whole App for every chart, which would be quadratic.
    const chart = new Chart(new App(), options.name);
    const result = fill?.(chart);
    const made = chart.node.findAll().filter((construct) => construct instanceof ApiObject);
    const objects = [
      ...made.map((object) =>
        this.annotated(withCeilings(object.toJson() as Manifest, this.environment)),
      ),
      ...(options.objects ?? []),
    ];
    const unit: Unit = {
      name: options.name,
      role: options.role ?? 'support',
      path: options.path,
      dependsOn: options.dependsOn ?? [],
      bundles: bundlesIn(chart),
      secrets: secretsIn(chart),
      objects: inWaveOrder(options.protect ? objects.map(protect) : objects),
    };
    const overridesPath = `${unit.path}.overrides`;
    const overridden = applyOverrides([unit], options.overrides, overridesPath, this.report);
    if (unit.objects.length + unit.bundles.length > 0) this.units.push(...overridden);
    return result;
  }
}
