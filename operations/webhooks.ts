import { KINDS } from '../constructs/kinds';
import type { Manifest } from '../constructs/manifest';
import { ApiError } from './cluster/api';
import type { Session } from './session';
import { Pending, waitUntil } from './wait';

export type WebhookOwner = 'operator' | 'cert-manager' | 'pgro';

const PROBES = {
  operator: { ...KINDS.cluster, spec: { instances: 1, storage: { size: '1Gi' } } },
  'cert-manager': { ...KINDS.issuer, spec: { selfSigned: {} } },
  // It has no webhook, but installs its CRDs only once it runs.
  pgro: { ...KINDS.physicalReplica, spec: { schedule: '0 0 * * *' } },
};

/** Available pods do not prove a working webhook; a dry run that passes through it does. */
export function waitForWebhook(
  session: Session,
  owner: WebhookOwner,
  namespace: string,
): Promise<void> {
  const probe: Manifest = { ...PROBES[owner], metadata: { name: 'keelson-probe', namespace } };
  return waitUntil(session, { seconds: 300, interval: 2 }, async () => {
    try {
      await session.api.create(probe, { dryRun: true });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      // Someone's policy may refuse the probe, which is an answer too.
      if (/denied (the )?request/.test(error.message)) return undefined;
      if (error.status === 403) throw error;
      const advice = `${error.message}; check its pods, and that the control plane can reach them`;
      return new Pending(
        `waiting for ${owner === 'pgro' ? "pgro's CRD" : `the ${owner} webhook`} to answer`,
        'TimedOut',
        advice,
      );
    }
  });
}
