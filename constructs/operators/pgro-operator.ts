import { Construct } from 'constructs';
import { apiGroup, type Fields, KINDS, type SecretKey } from '../../core/manifest';
import { RULES, shortName } from '../../core/value-rules';
import type {
  ImagePull,
  Resources,
  WorkloadSettings,
} from '../../upstream/kubernetes/pod-settings';
import { RESTRICTED_CONTAINER } from '../../upstream/kubernetes/pod-spec';
import { checkProps, required, type Shape } from '../base/check-props';
import { RESOURCE_RULES, SECRET_KEY_RULES, WORKLOAD_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { GeneratedSecret } from '../base/generated-secret';
import { grant, only, OWN, READ, rule } from '../base/rbac';
import { baseContainer, basePod, emitSinglePod, literalVariables } from '../base/workload';

export const PGRO_NAMESPACE = 'pgro-system';
export const PGRO_IMAGE = 'ghcr.io/beyondessential/postgres-restore-operator:latest';
export const KOPIA_IMAGE = 'kopia/kopia:0.22.3';
export const TAILSCALE_IMAGE = 'ghcr.io/tailscale/tailscale:v1.98.8';
export const TAILSCALE_HOSTNAME = 'pgro-operator';
export const TAILSCALE_AUTH_KEY = { secret: 'pgro-operator-tailscale-authkey', key: 'TS_AUTHKEY' };

const NAME = 'postgres-restore-operator';
/** pgro looks its settings up under this name. */
const CONFIG = `${NAME}-config`;
const GROUP = apiGroup(KINDS.physicalReplica);
const PODS = { 'app.kubernetes.io/name': NAME, 'app.kubernetes.io/component': 'controller' };
const PORTS = { http: 8080, broker: 9091 };
const SCRAPED = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': String(PORTS.http) };
const SOCKET = { name: 'tailscale-socket', mountPath: '/var/run/tailscale' };

/** A container beside pgro's, through which it reaches canopy. */
export interface TailscaleSidecar {
  /** @default the key `TS_AUTHKEY` of `pgro-operator-tailscale-authkey` */
  readonly authKey?: SecretKey;
  /** @default 'pgro-operator' */
  readonly hostname?: string;
  /** @default Tailscale's own, at a fixed version */
  readonly image?: string;
  /** @default requests 20m and 64Mi, limits 200m and 256Mi */
  readonly resources?: Resources;
}

/** pgro's Deployment, and its connection to canopy. */
export interface PgroOperatorProps extends WorkloadSettings {
  /** The proxy beside its Jobs runs this image too. */
  readonly image: string;
  /** It must exist. @default 'pgro-system' */
  readonly namespace?: string;
  /** @default 'kopia/kopia:0.22.3' */
  readonly kopiaImage?: string;
  /** @default 2 */
  readonly maxConcurrentRestores?: number;
  /** With it, pgro also restores canopy's whole worklist. @default not connected */
  readonly canopy?: {
    readonly url: string;
    /** Its only key holds the PEM with which pgro logs in. @default none */
    readonly deviceCertificateSecret?: string;
  };
  /** Connects it to canopy's tailnet. @default none */
  readonly tailscale?: TailscaleSidecar;
  /** It may have no replica to look after. @default false */
  readonly mayIdle?: boolean;
}

function controller(props: PgroOperatorProps): Fields {
  const { image, canopy } = props;
  const { startup, readiness, liveness } = props.probes ?? {};
  const get = (path: string): Fields => ({ httpGet: { path, port: 'http' } });
  // `/livez` fails after five minutes with nothing to reconcile. `/readyz` still detects a hang.
  const alive = get(props.mayIdle ? '/readyz' : '/livez');
  return {
    ...baseContainer('controller', image, props.imagePull),
    env: [
      { name: 'OPERATOR_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
      ...literalVariables({
        OPERATOR_SERVICE_NAME: NAME,
        METRICS_ADDR: `[::]:${PORTS.http}`,
        // Left out, it would be `latest` whatever the operator runs.
        CANOPY_PROXY_IMAGE: image,
        CANOPY_BASE_URL: canopy?.url,
        CANOPY_DEVICE_CERT_SECRET: canopy?.deviceCertificateSecret,
      }),
    ],
    ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
    startupProbe: startup && { ...get('/readyz'), ...startup },
    readinessProbe: { ...get('/readyz'), initialDelaySeconds: 5, periodSeconds: 10, ...readiness },
    livenessProbe: { ...alive, initialDelaySeconds: 15, periodSeconds: 20, ...liveness },
    resources: props.resources ?? {
      requests: { cpu: '50m', memory: '128Mi' },
      limits: { cpu: '500m', memory: '1Gi' },
    },
    volumeMounts: props.tailscale && [{ ...SOCKET, readOnly: true }],
  };
}

function sidecar(settings: TailscaleSidecar, pull?: ImagePull): Fields {
  const { secret, key } = settings.authKey ?? TAILSCALE_AUTH_KEY;
  return {
    ...baseContainer('tailscale', settings.image ?? TAILSCALE_IMAGE, pull),
    env: [
      ...literalVariables({
        TS_USERSPACE: 'true',
        TS_SOCKS5_SERVER: '[::]:1055',
        TS_HOSTNAME: settings.hostname ?? TAILSCALE_HOSTNAME,
        TS_KUBE_SECRET: 'pgro-operator-tailscale-state',
      }),
      { name: 'TS_AUTHKEY', valueFrom: { secretKeyRef: { name: secret, key } } },
    ],
    resources: settings.resources ?? {
      requests: { cpu: '20m', memory: '64Mi' },
      limits: { cpu: '200m', memory: '256Mi' },
    },
    securityContext: { ...RESTRICTED_CONTAINER, readOnlyRootFilesystem: false },
    volumeMounts: [SOCKET],
  };
}

const PROP_RULES: Shape<PgroOperatorProps> = {
  ...WORKLOAD_RULES,
  image: required(RULES.image),
  namespace: RULES.namespace,
  kopiaImage: RULES.image,
  maxConcurrentRestores: RULES.concurrentRestores,
  canopy: { url: required(RULES.url), deviceCertificateSecret: RULES.objectName },
  tailscale: {
    authKey: SECRET_KEY_RULES,
    hostname: shortName(63),
    image: RULES.image,
    resources: RESOURCE_RULES,
  },
  mayIdle: RULES.flag,
};

/** pgro, the operator of `pgro.bes.au`, for every namespace. It installs its CRDs as it starts. */
export class PgroOperator extends Construct {
  readonly namespace: string;

  constructor(scope: Construct, id: string, props: PgroOperatorProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    this.namespace = props.namespace ?? PGRO_NAMESPACE;
    const data = {
      maxConcurrentRestores: String(props.maxConcurrentRestores ?? 2),
      kopiaImage: props.kopiaImage ?? KOPIA_IMAGE,
    };
    emit(this, KINDS.configMap, { name: CONFIG, namespace: this.namespace }, { data });
    this.addAccount(props);
    this.addNetwork();
    this.addSecrets(props);
    this.addDeployment(props);
  }

  private addAccount({ canopy }: PgroOperatorProps): void {
    const account = { name: NAME, namespace: this.namespace };
    const install = ['get', 'list', 'create', 'update', 'patch'];
    const resources = ['postgresphysicalreplicas', 'postgresphysicalrestores'];
    emit(this, KINDS.serviceAccount, account);
    // Upstream also grants CloudNativePG's Clusters, for a feature that is gone, and port
    // forwarding, for running outside the cluster. With the first it could delete a database.
    grant(this, { name: NAME }, account, [
      rule(apiGroup(KINDS.crd), ['customresourcedefinitions'], install),
      rule(GROUP, [...resources, ...resources.map((name) => `${name}/status`)], OWN),
      rule('', ['persistentvolumeclaims', 'secrets', 'services'], OWN),
      rule('', ['pods'], ['get', 'list', 'patch', 'delete']),
      // It makes and deletes a namespace only for a worklist's entry.
      rule('', ['namespaces'], canopy ? OWN : READ),
      rule('apps', ['deployments'], OWN),
      rule('batch', ['jobs'], OWN),
      rule('events.k8s.io', ['events'], ['create', 'patch']),
    ]);
    grant(this, { ...account, name: CONFIG }, account, [
      ...only([CONFIG], rule('', ['configmaps'], READ)),
      rule('coordination.k8s.io', ['leases'], OWN),
    ]);
  }

  private addNetwork(): void {
    const { namespace } = this;
    const ports = Object.entries(PORTS).map(([name, port]) => ({ name, port, targetPort: name }));
    const service = { name: NAME, namespace, labels: PODS, annotations: SCRAPED };
    emit(this, KINDS.service, service, { spec: { selector: PODS, ports } });

    // The broker gives credentials to whoever asks. As two peers, these would admit every pod.
    const proxies = {
      namespaceSelector: {},
      podSelector: { matchLabels: { [`${GROUP}/proxy-sidecar`]: 'true' } },
    };
    const spec = {
      podSelector: { matchLabels: PODS },
      policyTypes: ['Ingress'],
      ingress: [
        { ports: [{ port: PORTS.http, protocol: 'TCP' }] },
        { from: [proxies], ports: [{ port: PORTS.broker, protocol: 'TCP' }] },
      ],
    };
    emit(this, KINDS.networkPolicy, { name: `${NAME}-broker`, namespace }, { spec });
  }

  /** pgro reads its certificate once, and carries on without canopy if that fails. */
  private addSecrets({ canopy, tailscale }: PgroOperatorProps): void {
    const { namespace } = this;
    if (canopy?.deviceCertificateSecret) {
      const fix = "create it with a single key, of any name, that holds the device's PEM";
      new GeneratedSecret(this, 'DeviceCertificate', {
        name: canopy.deviceCertificateSecret,
        namespace,
        recipe: { kind: 'external', keys: [], fix },
      });
    }
    if (tailscale) {
      const { secret, key } = tailscale.authKey ?? TAILSCALE_AUTH_KEY;
      const recipe = { kind: 'external', keys: [key] } as const;
      new GeneratedSecret(this, 'AuthKey', { name: secret, namespace, recipe });
    }
  }

  private addDeployment(props: PgroOperatorProps): void {
    const { tailscale, imagePull } = props;
    const pod = {
      ...basePod(props, 65534, NAME),
      containers: [controller(props), ...(tailscale ? [sidecar(tailscale, imagePull)] : [])],
      volumes: tailscale && [{ name: SOCKET.name, emptyDir: {} }],
    };
    emitSinglePod(this, { name: NAME, namespace: this.namespace, labels: PODS }, pod, SCRAPED);
  }
}
