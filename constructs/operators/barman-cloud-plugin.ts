import { Construct } from 'constructs';
import { KINDS } from '../../core/manifest';
import { BARMAN_PLUGIN } from '../../core/names';
import { CHOICES, RULES } from '../../core/value-rules';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { checkProps, required, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, WORKLOAD_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { GeneratedSecret, type SecretRecipe } from '../base/generated-secret';
import { grant, grantLeaderElection, OWN, READ, rule, WRITE } from '../base/rbac';
import { keepPatches, type KeptBundleProps, UpstreamBundle } from '../base/upstream-bundle';
import { baseContainer, basePod, emitSinglePod } from '../base/workload';
import { OPERATOR_NAMESPACE } from './cloudnative-pg-operator';

export const PLUGIN_VERSION = '0.15.0';
export const PLUGIN_NAME = 'barman-cloud';
export const PLUGIN_PORT = 9090;
export const PLUGIN_LABELS = { app: PLUGIN_NAME } as const;
export const PLUGIN_SECRETS = {
  server: 'barman-cloud-server-tls',
  client: 'barman-cloud-client-tls',
} as const;

const ACCOUNT = 'plugin-barman-cloud';
const WITHOUT_CERT_MANAGER = "check cert-manager, or set plugin.certificates to 'self-signed'";
const SIDES = ['server', 'client'] as const;

export function pluginImage(version: string): string {
  return `ghcr.io/cloudnative-pg/plugin-barman-cloud:v${version}`;
}

export function sidecarImage(version: string): string {
  return `ghcr.io/cloudnative-pg/plugin-barman-cloud-sidecar:v${version}`;
}

/** The plugin's release, its certificates and its Deployment. */
export interface BarmanCloudPluginProps extends WorkloadSettings, KeptBundleProps {
  /** The operator finds plugins only in its own namespace. @default the one in `cnpg-system` */
  readonly operator?: { readonly namespace: string };
  /** @default '0.15.0' */
  readonly version?: string;
  /** @default upstream's sidecar of that version */
  readonly sidecarImage?: string;
  /** @default 'cert-manager' */
  readonly certificates?: 'cert-manager' | 'self-signed';
}

const PROP_RULES: Shape<BarmanCloudPluginProps> = {
  ...WORKLOAD_RULES,
  keepAnnotations: ANNOTATION_RULES,
  operator: { namespace: required(RULES.namespace) },
  version: RULES.release,
  sidecarImage: RULES.image,
  certificates: CHOICES.pluginCertificates,
};

/** The plugin through which CloudNativePG archives, and a reference to its CRD. */
export class BarmanCloudPlugin extends Construct {
  readonly namespace: string;

  constructor(scope: Construct, id: string, props: BarmanCloudPluginProps = {}) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    this.namespace = props.operator?.namespace ?? OPERATOR_NAMESPACE;
    const version = props.version ?? PLUGIN_VERSION;
    const file = 'barmancloud.cnpg.io_objectstores.yaml';
    const repository = 'https://raw.githubusercontent.com/cloudnative-pg/plugin-barman-cloud';
    new UpstreamBundle(this, 'Crd', {
      url: `${repository}/v${version}/config/crd/bases/${file}`,
      mirrorPath: `plugin-barman-cloud/${version}/${file}`,
      patches: keepPatches(props),
    });
    this.addAccount();
    this.addCertificates(props.certificates === 'self-signed');
    this.addService();
    this.addDeployment(props, version);
  }

  private addAccount(): void {
    const account = { name: ACCOUNT, namespace: this.namespace };
    emit(this, KINDS.serviceAccount, account);
    grant(this, { name: ACCOUNT }, account, [
      rule('', ['secrets'], [...READ, 'create', 'delete']),
      rule('barmancloud.cnpg.io', ['objectstores'], OWN),
      rule('barmancloud.cnpg.io', ['objectstores/status'], ['get', 'update', 'patch']),
      rule('barmancloud.cnpg.io', ['objectstores/finalizers'], ['update']),
      rule('postgresql.cnpg.io', ['backups'], READ),
      rule('postgresql.cnpg.io', ['clusters/finalizers'], ['update']),
      rule('rbac.authorization.k8s.io', ['roles', 'rolebindings'], WRITE),
    ]);
    grantLeaderElection(this, PLUGIN_NAME, account);
  }

  private addCertificates(selfSigned: boolean): void {
    const { namespace } = this;
    const issuer = `${PLUGIN_NAME}-selfsigned`;
    if (!selfSigned) {
      emit(this, KINDS.issuer, { name: issuer, namespace }, { spec: { selfSigned: {} } });
    }
    for (const use of SIDES) {
      const secretName = PLUGIN_SECRETS[use];
      const commonName = use === 'server' ? PLUGIN_NAME : `${PLUGIN_NAME}-client`;
      const recipe: SecretRecipe = selfSigned
        ? { kind: 'self-signed', commonName, use }
        : { kind: 'external', keys: ['tls.crt', 'tls.key'], fix: WITHOUT_CERT_MANAGER };
      new GeneratedSecret(this, use, { name: secretName, namespace, recipe });
      if (selfSigned) continue;
      const spec = {
        secretName,
        commonName,
        dnsNames: use === 'server' ? [PLUGIN_NAME] : undefined,
        usages: [`${use} auth`],
        duration: '2160h',
        renewBefore: '360h',
        issuerRef: { group: 'cert-manager.io', kind: 'Issuer', name: issuer },
      };
      emit(this, KINDS.certificate, { name: `${PLUGIN_NAME}-${use}`, namespace }, { spec });
    }
  }

  private addService(): void {
    const metadata = {
      name: PLUGIN_NAME,
      namespace: this.namespace,
      labels: { ...PLUGIN_LABELS, 'cnpg.io/pluginName': BARMAN_PLUGIN },
      annotations: {
        'cnpg.io/pluginPort': String(PLUGIN_PORT),
        'cnpg.io/pluginServerSecret': PLUGIN_SECRETS.server,
        'cnpg.io/pluginClientSecret': PLUGIN_SECRETS.client,
      },
    };
    const ports = [{ port: PLUGIN_PORT, targetPort: PLUGIN_PORT, protocol: 'TCP' }];
    emit(this, KINDS.service, metadata, { spec: { selector: PLUGIN_LABELS, ports } });
  }

  private addDeployment(props: BarmanCloudPluginProps, version: string): void {
    const tcpSocket = { port: PLUGIN_PORT };
    const { startup, readiness, liveness } = props.probes ?? {};
    const container = {
      ...baseContainer(PLUGIN_NAME, props.image ?? pluginImage(version), props.imagePull),
      args: [
        'operator',
        '--leader-elect',
        `--server-address=:${PLUGIN_PORT}`,
        '--server-cert=/server/tls.crt',
        '--server-key=/server/tls.key',
        '--client-cert=/client/tls.crt',
      ],
      env: [{ name: 'SIDECAR_IMAGE', value: props.sidecarImage ?? sidecarImage(version) }],
      ports: [{ containerPort: PLUGIN_PORT, protocol: 'TCP' }],
      startupProbe: startup && { tcpSocket, ...startup },
      readinessProbe: { tcpSocket, periodSeconds: 2, failureThreshold: 10, ...readiness },
      livenessProbe: liveness && { tcpSocket, ...liveness },
      resources: props.resources ?? { requests: { cpu: '50m', memory: '64Mi' } },
      volumeMounts: SIDES.map((name) => ({ name, mountPath: `/${name}`, readOnly: true })),
    };
    const pod = {
      ...basePod(props, 10001, ACCOUNT),
      containers: [container],
      volumes: SIDES.map((name) => ({ name, secret: { secretName: PLUGIN_SECRETS[name] } })),
    };
    const metadata = { name: PLUGIN_NAME, namespace: this.namespace, labels: PLUGIN_LABELS };
    emitSinglePod(this, metadata, pod);
  }
}
