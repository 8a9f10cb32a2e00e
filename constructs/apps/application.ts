import { ApiObject, JsonPatch } from 'cdk8s';
import type * as Plus from 'cdk8s-plus-28';
import { Construct } from 'constructs';
import type { Fields, Labels, Namespaced } from '../../core/manifest';
import { RULES, shortName } from '../../core/value-rules';
import type {
  ProbeTiming,
  Quantities,
  Resources,
  WorkloadSettings,
} from '../../upstream/kubernetes/pod-settings';
import {
  literal,
  podFields,
  pullPolicy,
  RESTRICTED_CONTAINER,
  restrictedPod,
} from '../../upstream/kubernetes/pod-spec';
import { checkProps, required, type Shape, together } from '../base/check-props';
import { NAME_RULES, POD_RULES, PROBE_RULES } from '../base/common-rules';
import { kplus } from '../base/kplus';
import {
  CA_FOLDER,
  CONNECTION_RULES,
  connectionVariables,
  type DatabaseConnection,
  dsnVariables,
  plainText,
  VARIABLE_RULES,
  type Variables,
} from '../postgres/database-connection';

export const POSTGRES_CLIENT_IMAGE = 'docker.io/library/postgres:17-alpine';

/** A probe of the application's port. */
export interface ApplicationProbe extends ProbeTiming {
  /** Where it sends an HTTP GET. @default a TCP connection */
  readonly path?: string;
}

/** One container that listens on one port, and the database that it waits for. */
export interface ApplicationProps extends Namespaced, WorkloadSettings {
  readonly image: string;
  readonly port: number;
  /** The container's name, and the `app.kubernetes.io/name` of its selector. @default `name` */
  readonly program?: string;
  /** @default the image's entrypoint */
  readonly command?: readonly string[];
  /** @default the image's, unless `command` is given */
  readonly args?: readonly string[];
  /** @default 1 */
  readonly replicas?: number;
  /** Never runs two pods at once, not even during an update. @default false */
  readonly singleton?: boolean;
  /** @default no database, and no waiting */
  readonly database?: DatabaseConnection;
  /** Passes only a DSN in this variable, and `PGPASSWORD`. @default `PG*` and `DATABASE_URL` */
  readonly dsnVariable?: string;
  /** An image with `sh`, `pg_isready` and `psql`. @default PostgreSQL 17 on Alpine */
  readonly waitImage?: string;
  /** Variables that precede the database's. @default none */
  readonly leadingEnv?: Variables;
  /** @default none */
  readonly env?: Variables;
  /** Secrets whose every key becomes a variable. @default none */
  readonly envFromSecrets?: readonly string[];
  /** @default ready once the port accepts connections */
  readonly probes?: Partial<Record<'startup' | 'readiness' | 'liveness', ApplicationProbe>>;
  /** The uid and gid. @default 1000 */
  readonly user?: number;
  /** @default only `/tmp` can be written */
  readonly writableRoot?: boolean;
}

const SMALL = { requests: { cpu: '50m', memory: '64Mi' } };

// Patches reach cdk8s-plus's generated classes, which drop unions that are not in these wrappers.
const httpPort = (): Plus.k8s.IntOrString => kplus().k8s.IntOrString.fromString('http');

function quantities({ requests, limits }: Resources): Fields {
  const wrap = (amounts?: Quantities): Fields | undefined =>
    amounts &&
    Object.fromEntries(
      Object.entries(amounts).map(([name, amount]) => [
        name,
        kplus().k8s.Quantity.fromString(amount),
      ]),
    );
  return { requests: wrap(requests), limits: wrap(limits) };
}

export function applicationLabels(name: string, program = name): Labels {
  return { 'app.kubernetes.io/name': program, 'app.kubernetes.io/instance': name };
}

function probe(settings?: ApplicationProbe): Fields | undefined {
  if (!settings) return undefined;
  const { path, ...timing } = settings;
  return {
    ...timing,
    ...(path ? { httpGet: { path, port: httpPort() } } : { tcpSocket: { port: httpPort() } }),
  };
}

function setFields(construct: Construct, at: string, fields: Fields): void {
  const patches = Object.entries(fields).map(([key, value]) =>
    JsonPatch.add(`${at}/${key}`, value),
  );
  ApiObject.of(construct).addJsonPatch(...patches);
}

const PROBE = { ...PROBE_RULES, path: RULES.httpPath };

export const APPLICATION_RULES: Shape<ApplicationProps> = {
  ...NAME_RULES,
  ...POD_RULES,
  name: required(shortName(63)),
  image: required(RULES.image),
  port: required(RULES.port),
  program: shortName(63),
  command: [RULES.string],
  args: [RULES.string],
  replicas: RULES.appReplicas,
  singleton: RULES.flag,
  database: CONNECTION_RULES,
  dsnVariable: RULES.variableName,
  waitImage: RULES.image,
  leadingEnv: VARIABLE_RULES,
  env: VARIABLE_RULES,
  envFromSecrets: [RULES.objectName],
  probes: { startup: PROBE, readiness: PROBE, liveness: PROBE },
  user: RULES.userId,
  writableRoot: RULES.flag,
};

const PROP_RULES = together<ApplicationProps>(APPLICATION_RULES, ({ singleton, replicas = 1 }) =>
  singleton && replicas > 1
    ? [`a singleton runs one replica, not ${replicas}; remove replicas`]
    : [],
);

/** A Deployment and its Service, which meet the restricted pod security standard. */
export class Application extends Construct {
  readonly deployment: Plus.Deployment;
  readonly service: Plus.Service;
  private readonly secrets = new Map<string, Plus.ISecret>();

  constructor(scope: Construct, id: string, props: ApplicationProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, port, replicas = 1, singleton } = props;
    const labels = applicationLabels(name, props.program);
    const metadata = { name, namespace, labels };
    const { Deployment, DeploymentStrategy, LabelSelector, Service } = kplus();

    this.deployment = new Deployment(this, 'Deployment', {
      metadata,
      podMetadata: { labels },
      replicas,
      strategy: singleton ? DeploymentStrategy.recreate() : undefined,
      // Its own selector hashes the construct's path, and selectors cannot be changed.
      select: false,
    });
    this.deployment.select(LabelSelector.of({ labels }));
    setFields(this.deployment, '/spec/template/metadata', { labels });
    this.addContainers(props);
    setFields(this.deployment, '/spec/template/spec', {
      ...podFields(props),
      enableServiceLinks: false,
      securityContext: restrictedPod(props.user ?? 1000),
    });

    this.service = new Service(this, 'Service', {
      metadata,
      ports: [{ name: 'http', port }],
    });
    for (const [key, value] of Object.entries(labels)) this.service.selectLabel(key, value);
    setFields(this.service, '/spec', { externalIPs: undefined });
    setFields(this.service, '/spec/ports/0', { targetPort: httpPort() });
  }

  private addContainers(props: ApplicationProps): void {
    const { database, dsnVariable, probes = {} } = props;
    const wiring =
      database &&
      (dsnVariable ? dsnVariables(database, dsnVariable) : connectionVariables(database));
    const volumeMounts = this.volumeMounts(database);
    const shared = { imagePullPolicy: pullPolicy(props.imagePull) };

    this.deployment.addContainer({
      name: props.program ?? props.name,
      image: props.image,
      command: props.command?.map(literal),
      args: props.args?.map(literal),
      ports: [{ name: 'http', number: props.port, protocol: kplus().Protocol.TCP }],
      envVariables: this.variables({ ...props.leadingEnv, ...wiring, ...props.env }),
      envFrom: props.envFromSecrets?.map((name) => kplus().Env.fromSecret(this.secret(name))),
      volumeMounts,
    });
    setFields(this.deployment, '/spec/template/spec/containers/0', {
      ...shared,
      resources: quantities(props.resources ?? SMALL),
      securityContext: { ...RESTRICTED_CONTAINER, readOnlyRootFilesystem: !props.writableRoot },
      startupProbe: probe(probes.startup),
      readinessProbe: probe(probes.readiness ?? { periodSeconds: 5 }),
      livenessProbe: probe(probes.liveness),
    });
    if (!database) return;

    // Many programs exit before they open their port, so a startup probe does not help.
    // The shell can read fewer variable names than a container can hold.
    const dsn = dsnVariable && /^[a-z_]\w*$/i.test(dsnVariable) ? dsnVariable : 'DATABASE_URL';
    // Without a user name, libpq gives up on a uid that the image does not know.
    const up = `PGUSER=postgres pg_isready --dbname "$${dsn}"`;
    // A pooler answers before its server does, and further roles and databases come after that.
    const ready = database.kind === 'service' ? `${up} && psql --dbname "$${dsn}" -Xwc ''` : up;
    this.deployment.addInitContainer({
      name: 'wait-for-postgres',
      image: props.waitImage ?? POSTGRES_CLIENT_IMAGE,
      command: ['sh', '-c', `until ${ready}; do sleep 2; done`],
      envVariables: this.variables(dsnVariables(database, dsn)),
      volumeMounts,
    });
    setFields(this.deployment, '/spec/template/spec/initContainers/0', {
      ...shared,
      resources: quantities(SMALL),
      securityContext: RESTRICTED_CONTAINER,
    });
  }

  private volumeMounts(database?: DatabaseConnection): Plus.VolumeMount[] {
    const tmp = { path: '/tmp', volume: kplus().Volume.fromEmptyDir(this, 'Tmp', 'tmp') };
    if (database?.kind !== 'service' || !database.caSecret) return [tmp];
    // Only the certificate: the same Secret may hold the CA's key.
    const options = { name: 'postgres-ca', items: { 'ca.crt': { path: 'ca.crt' } } };
    const volume = kplus().Volume.fromSecret(this, 'Ca', this.secret(database.caSecret), options);
    return [tmp, { path: CA_FOLDER, volume, readOnly: true }];
  }

  private variables(variables: Variables): Record<string, Plus.EnvValue> {
    const entries = Object.entries(variables).map(([name, value]): [string, Plus.EnvValue] => [
      name,
      typeof value !== 'string' && 'secret' in value
        ? kplus().EnvValue.fromSecretValue({ secret: this.secret(value.secret), key: value.key })
        : kplus().EnvValue.fromValue(plainText(value)),
    ]);
    return Object.fromEntries(entries);
  }

  private secret(name: string): Plus.ISecret {
    const secret =
      this.secrets.get(name) ?? kplus().Secret.fromSecretName(this, `Secret.${name}`, name);
    this.secrets.set(name, secret);
    return secret;
  }
}
