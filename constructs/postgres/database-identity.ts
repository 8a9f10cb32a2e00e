import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels } from '../../core/manifest';
import { merge } from '../../core/merge';
import {
  fitName,
  hostNames,
  LABELS,
  operatorNames,
  POSTGRES_PORT,
  stableNames,
} from '../../core/names';
import { checkProps } from '../base/check-props';
import { emit } from '../base/emit';
import { GeneratedSecret, type SecretRecipe } from '../base/generated-secret';
import {
  type DatabaseIdentityProps,
  type ExtraService,
  IDENTITY_RULES,
  type PasswordSource,
  type ServerTls,
} from './identity-props';

/** A role, and the Secret that holds its password. */
export interface Login {
  readonly username: string;
  /** A basic-auth Secret in the database's namespace. */
  readonly secret: string;
  /** False when something else manages the Secret, which then has no `uri-password`. */
  readonly ours: boolean;
}

export const INSTANCES = {
  primary: { [LABELS.instanceRole]: 'primary' },
  replicas: { [LABELS.instanceRole]: 'replica' },
  any: { [LABELS.podRole]: 'instance' },
} as const;

/** The selector of a Service that follows whichever of these pods are in service. */
export function servingSpec(pods: Labels): Fields {
  return {
    selector: { ...pods, [LABELS.serving]: 'true' },
    ports: [{ name: 'postgres', port: POSTGRES_PORT, targetPort: POSTGRES_PORT }],
  };
}

/** What clients know of a database. It outlives every Cluster that serves it. */
export class DatabaseIdentity extends Construct {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  /** The ServiceAccount of its pods. */
  readonly account: string;
  readonly database: string;
  readonly owner: Login;
  readonly superuser?: Login;
  readonly roles: ReadonlyMap<string, Login>;
  /** Holds, as `ca.crt`, what a client needs to verify the server. */
  readonly serverCaSecret: string;
  /** The `certificates` section of each of its Clusters. */
  readonly certificates: Fields;
  private readonly hosts: string[] = [];

  constructor(
    scope: Construct,
    id: string,
    private readonly props: DatabaseIdentityProps,
  ) {
    checkProps(scope, id, props, IDENTITY_RULES);
    super(scope, id);
    const { name, namespace, adopted } = props;
    this.name = name;
    this.namespace = namespace;
    this.labels = { [LABELS.database]: name };
    this.database = props.database ?? 'app';

    // A cloud identity is bound to an account by name, so an adopted database keeps its own.
    this.account = adopted?.account ?? adopted?.cluster ?? name;
    const account = { name: this.account, namespace, labels: this.labels };
    if (!adopted?.account)
      emit(this, KINDS.serviceAccount, { ...account, annotations: props.accountAnnotations });

    const owner = props.owner ?? this.database;
    // Those that the operator generated are kept, and regenerated only if they are lost.
    const [secrets, holder] = adopted ? [operatorNames, adopted.cluster] : [stableNames, name];
    this.owner = this.addLogin(owner, secrets.ownerSecret(holder), props.ownerPassword);
    this.superuser =
      props.superuserPassword &&
      this.addLogin('postgres', secrets.superuserSecret(holder), props.superuserPassword);
    this.roles = new Map(
      Object.entries(props.rolePasswords ?? {}).map(([role, source]) => [
        role,
        this.addLogin(role, stableNames.roleSecret(name, role), source),
      ]),
    );
    if (props.adminKey) this.addSecret(stableNames.adminKeySecret(name), { kind: 'admin-key' });

    this.addServices();
    const clientCASecret = this.addCa(adopted?.clientCaSecret);
    const server = this.addServerTls(props.tls ?? { kind: 'own-ca' }, clientCASecret);
    this.serverCaSecret = server.serverCASecret;
    this.certificates = { clientCASecret, ...server };
  }

  /** The operator renews its short-lived CA only for a Cluster that does not name it. */
  certificatesOf(cluster: string): Fields {
    if (!this.props.adopted) return this.certificates;
    const { clientCASecret, serverCASecret, serverTLSSecret } = this.certificates;
    const implied = operatorNames.caSecret(cluster);
    return merge(this.certificates, {
      clientCASecret: clientCASecret === implied ? null : undefined,
      serverCASecret: serverCASecret === implied && !serverTLSSecret ? null : undefined,
    });
  }

  /** Returns the name of its Secret. */
  private addCa(given?: string): string {
    const { name, namespace, adopted } = this.props;
    const secret = adopted ? operatorNames.caSecret(adopted.cluster) : stableNames.caSecret(name);
    const commonName = fitName(`${name}.${namespace}`, 64);
    if (given) this.addSecret(given, { kind: 'external', keys: ['ca.crt'] });
    else this.addSecret(secret, { kind: 'ca', commonName });
    return given ?? secret;
  }

  private addSecret(name: string, recipe: SecretRecipe): void {
    const request = { name, namespace: this.namespace, labels: this.labels, recipe };
    new GeneratedSecret(this, `Secret${this.node.children.length}`, request);
  }

  private addLogin(username: string, name: string, source: PasswordSource = 'generated'): Login {
    if (source !== 'generated' && 'secret' in source) {
      this.addSecret(source.secret, { kind: 'external', keys: ['username', 'password'], username });
      return { username, secret: source.secret, ours: false };
    }
    const configKey = source === 'generated' ? undefined : source.config;
    this.addSecret(name, { kind: 'password', username, configKey });
    return { username, secret: name, ours: true };
  }

  private addServices(): void {
    const { name, readFrom = 'any', poolers = [], services = {} } = this.props;
    this.addService(name, INSTANCES.primary);
    this.addService(stableNames.readService(name), INSTANCES[readFrom]);
    for (const pooler of poolers) {
      this.addService(stableNames.poolerService(name, pooler), { [LABELS.pooler]: pooler });
    }
    for (const [key, service] of Object.entries(services)) {
      const pods = INSTANCES[service.to ?? 'primary'];
      this.addService(stableNames.extraService(name, key), pods, service);
    }
  }

  private addService(name: string, pods: Labels, { type, annotations }: ExtraService = {}): void {
    const { namespace, labels } = this;
    this.hosts.push(...hostNames(name, namespace, this.props.clusterDomain));
    const spec = { type, ...servingSpec({ ...labels, ...pods }) };
    // Its own construct, so that a clash of names is left for the environment's checks to explain.
    const holder = new Construct(this, `Service${this.node.children.length}`);
    emit(holder, KINDS.service, { name, namespace, labels, annotations }, { spec });
  }

  private addServerTls(
    tls: ServerTls,
    clientCa: string,
  ): Fields & { readonly serverCASecret: string } {
    if (tls.kind === 'secrets') {
      this.addSecret(tls.serverSecret, { kind: 'external', keys: ['tls.crt', 'tls.key'] });
      this.addSecret(tls.caSecret, { kind: 'external', keys: ['ca.crt'] });
      return { serverCASecret: tls.caSecret, serverTLSSecret: tls.serverSecret };
    }
    const dnsNames = [...this.hosts, ...(tls.altNames ?? [])];
    if (tls.kind === 'own-ca') {
      const { adopted } = this.props;
      const shared = adopted?.serverCaSecret === adopted?.clientCaSecret;
      const serverCASecret = shared ? clientCa : this.addCa(adopted?.serverCaSecret);
      return { serverCASecret, serverAltDNSNames: dnsNames };
    }
    const secretName = stableNames.serverTlsSecret(this.name);
    const spec = {
      secretName,
      secretTemplate: { labels: { 'cnpg.io/reload': 'true' } },
      commonName: this.name,
      dnsNames,
      usages: ['server auth', 'digital signature', 'key encipherment'],
      issuerRef: { group: 'cert-manager.io', kind: 'Issuer', ...tls.issuer },
    };
    const metadata = { name: this.name, namespace: this.namespace, labels: this.labels };
    emit(this, KINDS.certificate, metadata, { spec });
    this.addSecret(secretName, { kind: 'external', keys: ['tls.crt', 'tls.key', 'ca.crt'] });
    return { serverCASecret: secretName, serverTLSSecret: secretName };
  }
}
