// A database as a construct. It renders an environment of its own, and so has an entry's checks.
import { Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { emitManifest } from '../../constructs/base/emit';
import { GeneratedSecret } from '../../constructs/base/generated-secret';
import { kplus } from '../../constructs/base/kplus';
import type { DatabaseConnection } from '../../constructs/postgres/database-connection';
import { isSame } from '../../core/diff';
import { describeObject, type Fields, type Labels } from '../../core/manifest';
import { merge } from '../../core/merge';
import { fitName, slug } from '../../core/names';
import { fieldsAt, formatPath, isBelow, valueAt } from '../../core/path';
import { EnvironmentError, formatProblem, type Problem, show, UserError } from '../../core/problem';
import { RULES } from '../../core/value-rules';
import type { DatabasePlan, Rendering } from '../plans/rendering';
import { checkRoute, type Route, serviceConnection } from '../postgres/connections';
import { UNIT_NAMES } from '../units/unit-builder';
import type { DatabaseSettings, EnvironmentFile } from './define-environment';
import { render } from './render';

type Entry<Key extends keyof DatabaseSettings> =
  NonNullable<DatabaseSettings[Key]> extends Record<string, infer T> ? T : never;

/** The top-level settings of an environment file that concern a database. */
export type SharedSettings = Pick<
  EnvironmentFile,
  | 'name'
  | 'target'
  | 'stores'
  | 'recoveryKey'
  | 'images'
  | 'commandImage'
  | 'monitoring'
  | 'networkPolicies'
  | 'admissionPolicy'
  | 'acceptLoss'
  | 'operator'
  | 'plugin'
>;

/** The settings of an entry of `databases`, and its name. */
export interface PostgresDatabaseProps extends DatabaseSettings {
  /** The name of its Service and its first Cluster. Never change it. */
  readonly name: string;
  /** Needed for backups and for the commands. @default one named `default`, with no stores */
  readonly environment?: SharedSettings;
}

/** The settings of an entry of `poolers`. */
export type PoolerOptions = Entry<'poolers'>;
/** The settings of an entry of a database's own `databases`. */
export type LogicalDatabaseOptions = Entry<'databases'>;
/** The settings of an entry of `connections`, but for those that the workload gives. */
export type ConnectOptions = Omit<
  Entry<'connections'>,
  'namespace' | 'secret' | 'podLabels' | 'caFile'
>;

/** How an `Application` in the database's namespace reaches it. */
export interface ConnectionOptions extends Route {
  /** Mounts the CA, and sets `sslmode=verify-full`. @default false */
  readonly verifyTls?: boolean;
}

/** A container of cdk8s-plus. */
export interface ConnectableContainer {
  readonly env: { copyFrom(source: never): void };
}

/** A Deployment, StatefulSet, Job or other workload of cdk8s-plus, for any version of Kubernetes. */
export interface Connectable {
  readonly name: string;
  readonly metadata: {
    /** @default none, which `connect` refuses */
    readonly namespace?: string;
  };
  readonly podMetadata: { toJson(): unknown };
  readonly containers: readonly ConnectableContainer[];
  readonly initContainers: readonly ConnectableContainer[];
}

const ALONE: SharedSettings = {
  name: 'default',
  target: { kind: 'kubernetes', context: 'default' },
};
const EXTERNAL = { external: true };

/** Which database emits each object that those of one chart have in common, such as a policy. */
const emitters = new WeakMap<Chart, Map<string, PostgresDatabase>>();

/** The operators and the namespaces are someone else's. */
function fileOf(shared: SharedSettings, databases: Readonly<Record<string, Fields>>): Fields {
  // A bad one is reported once, as the database's.
  const namespaces = Object.values(databases).flatMap(({ namespace }) =>
    RULES.namespace.fault(namespace) ? [] : [[namespace, EXTERNAL]],
  );
  const platform = { operator: EXTERNAL, plugin: EXTERNAL, certManager: EXTERNAL };
  const others = Object.keys(fieldsAt(shared, 'networkPolicies.databases')).filter(
    (name) => !Object.hasOwn(databases, name),
  );
  const networkPolicies =
    others.length > 0
      ? { databases: Object.fromEntries(others.map((name) => [name, null])) }
      : undefined;
  return {
    ...merge(shared, { ...platform, networkPolicies }),
    databases,
    namespaces: Object.fromEntries(namespaces),
  };
}

function needsWholeFile(shared: SharedSettings, settings: Fields): Problem[] {
  const stores = Object.keys(shared.stores ?? {}).filter(
    (name) => shared.stores?.[name]?.kind === 'in-cluster',
  );
  const store =
    'is an in-cluster store, whose keys depend on all its users; use an environment file';
  const copy = 'names a database that this construct cannot see; use "copyOf.archive"';
  return [
    ...stores.map((name) => ({ path: `environment.stores.${name}`, message: store })),
    ...(valueAt(settings, 'copyOf.database') ? [{ path: 'copyOf.database', message: copy }] : []),
  ];
}

/** A PostgreSQL database with its Services, backups, admission policies and protection. */
export class PostgresDatabase extends Construct {
  /** The name of its Service. */
  readonly name: string;
  /** The settings that it shares with the other databases of its environment. */
  readonly environment: SharedSettings;
  private entry: Fields = {};
  private rendering: Rendering;

  constructor(scope: Construct, id: string, props: PostgresDatabaseProps) {
    super(scope, id);
    const { name, environment = ALONE, ...settings } = props;
    this.name = name;
    this.environment = environment;
    this.rendering = this.update(settings);
  }

  /** Its entry of `databases`, with all that was added since. */
  get settings(): DatabaseSettings {
    return this.entry as DatabaseSettings;
  }

  /** What `keelson synth` would warn of. */
  get warnings(): Problem[] {
    return this.rendering.warnings.map((problem) => this.asProp(problem));
  }

  /** Adds PgBouncer, at the Service `<name>-pooler-<key>`. */
  addPooler(key: string, options: PoolerOptions = {}): void {
    this.add('poolers', key, options);
  }

  /** Adds a further PostgreSQL database to the same Cluster. */
  addDatabase(name: string, options: LogicalDatabaseOptions = {}): void {
    this.add('databases', name, options);
  }

  /** For the `database` of an `Application` in this database's namespace. */
  connection({ verifyTls, ...route }: ConnectionOptions = {}): DatabaseConnection {
    const { environment, databases } = this.rendering;
    this.refuse(checkRoute(environment, this.name, route, 'connection()'));
    const plan = databases[0] as DatabasePlan;
    const roles = new Map(plan.logins.map((login) => [login.username, login]));
    const caSecret = verifyTls ? plan.serverCaSecret : undefined;
    return { ...serviceConnection({ ...plan, roles }, route), caSecret };
  }

  /** Gives the workload's present containers `DATABASE_URL` and `PG*`, from an entry of `connections`. */
  connect(workload: Connectable, options: ConnectOptions = {}): void {
    const { namespace } = workload.metadata;
    const containers = [...workload.initContainers, ...workload.containers];
    const lacking = !namespace ? 'namespace' : containers.length === 0 && 'container';
    if (lacking)
      this.refuse([
        {
          path: 'connect()',
          message: `${show(workload.name)} has no ${lacking}; give it one first`,
        },
      ]);
    const key = fitName(`in-${namespace}-${slug(workload.name)}`);
    const secret = fitName(`${slug(workload.name)}-${this.name}-connection`);
    const podLabels = valueAt(workload.podMetadata.toJson(), ['labels']) as Labels | undefined;
    this.add('connections', key, { ...options, namespace, secret, podLabels });
    const source = kplus().Env.fromSecret(kplus().Secret.fromSecretName(this, key, secret));
    for (const { env } of containers) env.copyFrom(source as never);
  }

  private add(section: string, key: string, value: object): void {
    const entries = fieldsAt(this.entry, [section]);
    if (Object.hasOwn(entries, key))
      this.refuse([
        { path: formatPath([section, key]), message: 'exists already; use another name' },
      ]);
    this.rendering = this.update({ ...this.entry, [section]: { ...entries, [key]: value } });
  }

  /** Settings that are refused leave the construct as it was. */
  private update(settings: Fields): Rendering {
    this.refuse(needsWholeFile(this.environment, settings));
    let rendering: Rendering;
    try {
      rendering = render(fileOf(this.environment, { [this.name]: settings }));
    } catch (error) {
      if (error instanceof EnvironmentError)
        this.refuse(error.problems.map((it) => this.asProp(it)));
      throw error;
    }
    this.entry = settings;
    this.emit(rendering);
    return rendering;
  }

  private emit({ units }: Rendering): void {
    const chart = Chart.of(this);
    const taken = emitters.get(chart) ?? new Map<string, PostgresDatabase>();
    emitters.set(chart, taken);
    this.node.tryRemoveChild('Objects');
    const scope = new Construct(this, 'Objects');
    for (const { name, objects, secrets } of units) {
      const isCommon = name === UNIT_NAMES.admission || name === UNIT_NAMES.volumes;
      for (const object of objects) {
        const emitter = taken.get(describeObject(object)) ?? this;
        if (emitter !== this && isCommon) continue;
        if (emitter !== this)
          this.refuse([
            {
              path: 'name',
              message: `needs ${describeObject(object)}, as ${emitter.node.path} does; rename one`,
            },
          ]);
        taken.set(describeObject(object), this);
        emitManifest(scope, object);
      }
      secrets.forEach((request, index) => new GeneratedSecret(scope, `${name}.${index}`, request));
    }
  }

  private asProp({ path, ...problem }: Problem): Problem {
    const own = formatPath(['databases', this.name]);
    if (!isBelow(path, own)) return { ...problem, path: `environment${path && '.'}${path}` };
    return { ...problem, path: path.slice(own.length).replace(/^\./, '') || 'name' };
  }

  private refuse(problems: readonly Problem[]): void {
    if (problems.length === 0) return;
    throw new UserError(
      [`${this.node.path} has invalid props:`, ...problems.map(formatProblem)].join('\n  '),
    );
  }
}

/** The `PostgresDatabase`s below `scope` as an environment. Export it from a file under `stacks/`. */
export function environmentOf(scope: Construct): EnvironmentFile {
  const all = scope.node.findAll().filter((construct) => construct instanceof PostgresDatabase);
  const [first] = all;
  const where = scope.node.path || 'the app';
  if (!first) throw new UserError(`${where} holds no PostgresDatabase; add one first`);
  const other = all.find(
    ({ name, environment }, index) =>
      all.findIndex((it) => it.name === name) < index || !isSame(environment, first.environment),
  );
  if (other) {
    throw new UserError(
      `${other.node.path} has another "environment" than ${first.node.path}, or a name that is taken; ` +
        'give each database its own name and all the same "environment", or pass a smaller scope',
    );
  }
  const databases = Object.fromEntries(all.map(({ name, settings }) => [name, settings]));
  return fileOf(first.environment, databases) as EnvironmentFile;
}
