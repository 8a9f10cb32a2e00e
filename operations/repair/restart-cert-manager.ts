import { describeObject, KINDS, type Manifest } from '../../core/manifest';
import { APP_INSTANCE, APP_NAME, CERT_MANAGER_PARTS } from '../../upstream/cnpg/names';
import type { Deployment, Webhook, WebhookConfiguration } from '../../upstream/kubernetes/objects';
import type { ClusterApi } from '../kubernetes/api';
import { Pending, waitUntil } from '../runtime/wait';
import { Refusal, type Repair, unchanged } from './repair';

const WEBHOOK = 'webhook.cert-manager.io';

async function webhooks(api: ClusterApi): Promise<Webhook[]> {
  const types = [KINDS.validatingWebhooks, KINDS.mutatingWebhooks];
  const lists = await Promise.all(types.map((type) => api.list<WebhookConfiguration>(type)));
  return lists
    .flat()
    .flatMap((configuration) => configuration.webhooks ?? [])
    .filter(({ name }) => name === WEBHOOK);
}

const lacksCa = ({ clientConfig }: Webhook): boolean => !clientConfig.caBundle;

export const restartCertManager: Repair = {
  async propose(session) {
    const { api, clock } = session;
    const all = await webhooks(api);
    if (all.length === 0) throw new Refusal('cert-manager is not installed');
    const broken = all.find(lacksCa);
    if (!broken)
      throw new Refusal("cert-manager's webhook has its CA, so a restart would not help");
    const namespace = broken.clientConfig.service?.namespace;
    const listed = namespace ? await api.list<Deployment>(KINDS.deployment, { namespace }) : [];
    // Other projects have a part called `webhook` too, and may share the namespace.
    const instanceOf = ({ metadata }: Manifest): string | undefined =>
      metadata.labels?.[APP_INSTANCE];
    const injector = listed.find(({ metadata }) => metadata.labels?.[APP_NAME] === 'cainjector');
    if (!injector)
      throw new Refusal('cert-manager has no cainjector, which writes that CA; install it');
    const parts = listed.filter(
      (part) =>
        CERT_MANAGER_PARTS.some((name) => name === part.metadata.labels?.[APP_NAME]) &&
        instanceOf(part) === instanceOf(injector),
    );
    return {
      evidence: [`The webhook ${WEBHOOK} has no CA, so no Certificate or Issuer can be written.`],
      steps: parts.map((part) => `Restart ${describeObject(part)}.`),
      warnings: [],
      targets: parts,
      async carryOut() {
        const annotations = { 'kubectl.kubernetes.io/restartedAt': clock.now().toISOString() };
        for (const part of parts) {
          const spec = { template: { metadata: { annotations } } };
          await api.patch(part, { metadata: unchanged(part), spec });
        }
        const advice = `see "kubectl -n ${namespace} logs deploy/${injector.metadata.name}"`;
        await waitUntil(session, { seconds: 180, interval: 2 }, async () =>
          (await webhooks(api)).some(lacksCa)
            ? new Pending('waiting for the webhook to get its CA', 'TimedOut', advice)
            : undefined,
        );
      },
    };
  },
};
