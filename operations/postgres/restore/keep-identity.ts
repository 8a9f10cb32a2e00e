// What CloudNativePG generated for an adopted Cluster must outlive it, as our own would.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { operatorNames } from '../../../core/names';
import { valueAt } from '../../../core/path';
import type { Secret } from '../../../upstream/kubernetes/objects';
import { ref } from '../../kubernetes/api';
import { secretData, secretValues } from '../../kubernetes/live-objects';
import { daysLeft, expiryOf, RENEWAL_DAYS } from '../../secrets/recipes';
import { plannedObjects } from '../../session/plan';
import type { Session } from '../../session/session';

/** Takes the Cluster off the owners of its passwords, CA and account, which would go with it. */
export async function freeIdentity(session: Session, plan: DatabasePlan): Promise<void> {
  const { api } = session;
  const { cluster, adopted } = plan.history[0].generation;
  if (!adopted) return;
  const secrets = plan.secrets.map(({ name, namespace }) => ref(KINDS.secret, name, namespace));
  for (const wanted of [...secrets, ...plannedObjects(plan, KINDS.serviceAccount)]) {
    const live = await api.get(wanted);
    const owners = live?.metadata.ownerReferences ?? [];
    const ownerReferences = owners.filter(
      (owner) =>
        valueAt(owner, ['kind']) !== KINDS.cluster.kind || valueAt(owner, ['name']) !== cluster,
    );
    if (!live || ownerReferences.length === owners.length) continue;
    // The operator watches only the Secrets that it owns, and those with this label.
    const labels = live.kind === KINDS.secret.kind ? { 'cnpg.io/reload': 'true' } : undefined;
    await api.patch(live, { metadata: { ownerReferences, labels } });
    session.progress(`${live.kind} ${live.metadata.name} now outlives Cluster ${cluster}`);
  }
}

/** The operator's CA lasts 90 days, and it renews that only for the Cluster whose name it bears. */
export async function prolongCa(session: Session, plan: DatabasePlan): Promise<void> {
  const { api, clock } = session;
  const { cluster, adopted } = plan.history[0].generation;
  if (!adopted) return;
  const name = operatorNames.caSecret(cluster);
  const live = await api.get<Secret>(ref(KINDS.secret, name, plan.namespace));
  const values = live ? secretValues(live) : {};
  const { 'ca.crt': certificate, 'ca.key': key } = values;
  const expiry = expiryOf(values);
  const isOperators = plan.secrets.some((item) => item.name === name && item.recipe.kind === 'ca');
  if (!live || !certificate || !key || !expiry || !isOperators) return;
  if (daysLeft(expiry, clock.now()) >= RENEWAL_DAYS) return;
  const { renewedCa } = await import('../../secrets/certificates.js');
  const renewed = await renewedCa(certificate, key, clock.now());
  await api.patch(live, { data: secretData({ 'ca.crt': renewed }) });
  session.progress(`the CA in Secret ${name} keeps its name and key, and now lasts ten years`);
}
