import type { Rendering } from '../../charts/plans/rendering';
import { needsCertManager, needsCloudNativePg } from '../../charts/platform/operators';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { apiGroup, describeObject, isKind, KINDS } from '../../core/manifest';
import type { ApiError } from '../kubernetes/api';
import { named, selects } from '../kubernetes/select';
import type { Unread } from '../runtime/inventory';
import { probeWebhook, WITHOUT_CERT_MANAGER } from '../runtime/webhooks';
import type { Session } from '../session/session';
import type { Finding } from './finding';
import type { NamespaceObjects } from './namespace-objects';
import { type Origin, repairCommand } from './workload';

const GUARDED = {
  [UNIT_NAMES.operator]: KINDS.cluster,
  [UNIT_NAMES.certManager]: KINDS.certificate,
};

export interface Probe {
  /** Named by its unit. */
  readonly owner: keyof typeof GUARDED;
  readonly namespace: string;
  readonly error?: ApiError;
}

const isSilence = ({ message }: ApiError): boolean => message.includes('failed calling webhook');

/** One dry run in each namespace that needs the webhook, since a webhook can select namespaces. */
export async function probeWebhooks(
  session: Pick<Session, 'api'>,
  { environment, units, sync }: Rendering,
): Promise<Probe[]> {
  const objects = [...units, ...sync.replicas].flatMap((holder) => holder.objects);
  const probe = (owner: Probe['owner']): Promise<Probe>[] => {
    const used = objects.filter((object) => isKind(object, GUARDED[owner]));
    const namespaces = new Set(used.flatMap(({ metadata }) => metadata.namespace ?? []));
    const name = owner === UNIT_NAMES.operator ? 'operator' : owner;
    return (namespaces.size > 0 ? [...namespaces] : ['default']).map(async (namespace) => ({
      owner,
      namespace,
      error: await probeWebhook(session, name, namespace),
    }));
  };
  return Promise.all([
    ...(needsCloudNativePg(environment) ? probe(UNIT_NAMES.operator) : []),
    ...(needsCertManager(environment) ? probe(UNIT_NAMES.certManager) : []),
  ]);
}

/** A 404 is a missing namespace or operator, which other findings name. */
export function unprobed(probes: readonly Probe[]): Unread[] {
  return probes.flatMap(({ owner, error }) =>
    error && error.status !== 404 && !isSilence(error)
      ? [{ kind: `${owner}'s webhook`, why: error.message }]
      : [],
  );
}

export function webhookFinding(
  origin: Origin,
  { owner, namespace, error }: Probe,
  { validating = [], mutating = [], namespaces }: NamespaceObjects,
): Finding | undefined {
  const labels = named(namespaces, namespace)?.metadata.labels;
  const silence = error && isSilence(error) ? error.message : undefined;
  const webhooks = [...mutating, ...validating].flatMap((configuration) =>
    (configuration.webhooks ?? []).map((webhook) => ({ configuration, ...webhook })),
  );
  const bare = webhooks.find(
    ({ rules = [], clientConfig, namespaceSelector }) =>
      rules.some(({ apiGroups }) => apiGroups?.includes(apiGroup(GUARDED[owner]))) &&
      selects(namespaceSelector, labels ?? { 'kubernetes.io/metadata.name': namespace }) &&
      clientConfig.service &&
      !clientConfig.caBundle,
  );
  const evidence = silence ? [`a dry run in namespace ${namespace}: ${silence}`] : [];
  const silent = /failed calling webhook "([^"]+)"/.exec(silence ?? '')?.[1];
  const where = { path: origin.path, object: `webhook ${bare?.name ?? silent}` };
  if (bare || silence?.includes('x509:')) {
    const empty = bare ? [`${describeObject(bare.configuration)} has no caBundle`] : [];
    return {
      code: 'WebhookHasNoCa',
      ...where,
      cause: 'the API server has no CA by which to trust it',
      evidence: [...empty, ...evidence],
      fix:
        owner === UNIT_NAMES.certManager
          ? `run ${repairCommand(origin, 'restart-cert-manager')}; ${WITHOUT_CERT_MANAGER}`
          : 'restart the operator, which writes its CA as it starts, and see that nothing reverts that',
    };
  }
  if (!silence) return undefined;
  return {
    code: 'WebhookNotAnswering',
    ...where,
    cause: 'it does not answer, so the API server refuses every change that must pass it',
    evidence,
    fix:
      'check that its Service has a ready pod, and that no firewall or NetworkPolicy keeps ' +
      'the control plane from it; on a private GKE cluster, set target.privateCluster',
  };
}
