import { KINDS, type Manifest } from '../../core/manifest';
import { ApiError } from '../kubernetes/api';
import type { Session } from '../session/session';
import { Pending, waitUntil } from './wait';

export type WebhookOwner = 'operator' | 'cert-manager' | 'pgro';

const PROBES = {
  operator: { ...KINDS.cluster, spec: { instances: 1, storage: { size: '1Gi' } } },
  'cert-manager': { ...KINDS.issuer, spec: { selfSigned: {} } },
  // It has no webhook, but installs its CRDs only once it runs.
  pgro: { ...KINDS.physicalReplica, spec: { schedule: '0 0 * * *' } },
};

export const WITHOUT_CERT_MANAGER =
  "the backup plugin needs no cert-manager with plugin.certificates set to 'self-signed'";

/** A dry run through the webhook, which stores nothing. Resolves to the error, if any. */
export async function probeWebhook(
  { api }: Pick<Session, 'api'>,
  owner: WebhookOwner,
  namespace: string,
): Promise<ApiError | undefined> {
  const probe: Manifest = { ...PROBES[owner], metadata: { name: 'keelson-probe', namespace } };
  try {
    await api.create(probe, { dryRun: true });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // Someone's policy may refuse the probe, which is an answer too.
    return /denied (the )?request/.test(error.message) ? undefined : error;
  }
}

/** An account that may not even try, such as a preview's, learns nothing. */
export async function webhookIsSilent(
  session: Session,
  owner: WebhookOwner,
  namespace: string,
): Promise<boolean> {
  const error = await probeWebhook(session, owner, namespace);
  return error !== undefined && error.status !== 403;
}

/** Available pods do not prove a working webhook; a dry run that passes through it does. */
export function waitForWebhook(
  session: Session,
  owner: WebhookOwner,
  namespace: string,
  environment: string,
): Promise<void> {
  const awaited = owner === 'pgro' ? "pgro's CRD" : `the ${owner} webhook`;
  return waitUntil(session, { seconds: 300, interval: 2 }, async () => {
    const error = await probeWebhook(session, owner, namespace);
    if (!error) return undefined;
    if (error.status === 401 || error.status === 403) throw error;
    const advice = [
      error.message,
      `check its pods with "keelson doctor ${environment}", and that the control plane can reach them`,
      ...(owner === 'cert-manager' ? [WITHOUT_CERT_MANAGER] : []),
    ];
    return new Pending(`waiting for ${awaited} to answer`, 'TimedOut', advice.join('; '));
  });
}
