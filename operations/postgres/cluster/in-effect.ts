// A Cluster goes on reporting health until it notices a change, and for good if it cannot make it.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { Labels } from '../../../core/manifest';
import { quantity } from '../../../core/quantity';
import { isInstance } from '../../../health/postgres';
import type { Pod } from '../../../upstream/kubernetes/objects';
import type { LiveCluster } from '../../kubernetes/api';
import { Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { plannedCluster } from '../../session/plan';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import type { Session } from '../../session/session';
import { podsOf } from './pods';
import { claimsOf, claimsToGrow } from './volume-sizes';

/** The pod as the operator made it, before admission changed anything. */
const AS_MADE = 'cnpg.io/podSpec';
/** With one of these, a pod may rightly differ from its Cluster. */
const OWN_PODS = ['cnpg.io/podPatch', 'cnpg.io/reconcilePodSpec'];

/** The operator adds to these parameters. */
const EXTENDED = ['dynamic_library_path', 'extension_control_path'];

interface MadePod {
  readonly nodeSelector?: Labels;
  readonly containers: readonly {
    readonly name: string;
    readonly resources?: { readonly requests?: Labels; readonly limits?: Labels };
    readonly env?: LiveCluster['spec']['env'];
  }[];
}

/** The settings of the Cluster that this pod was made without. */
function lackedBy(pod: Pod, { metadata, spec }: LiveCluster): string[] {
  const stored = pod.metadata.annotations?.[AS_MADE];
  if (!stored || OWN_PODS.some((key) => metadata.annotations?.[key])) return [];
  const { nodeSelector, containers } = JSON.parse(stored) as MadePod;
  const { resources, env = [] } = containers.find(({ name }) => name === POSTGRES_CONTAINER) ?? {};
  const has = {
    resources: (['requests', 'limits'] as const).every((kind) =>
      Object.entries(spec.resources?.[kind] ?? {}).every(
        ([key, amount]) => quantity(resources?.[kind]?.[key]) === quantity(amount),
      ),
    ),
    env: (spec.env ?? []).every(({ name, value }) =>
      env.some((item) => item.name === name && (item.value ?? '') === (value ?? '')),
    ),
    placement: Object.entries(spec.affinity?.nodeSelector ?? {}).every(
      ([key, value]) => nodeSelector?.[key] === value,
    ),
  };
  return Object.entries(has).flatMap(([setting, isSo]) => (isSo ? [] : setting));
}

/** Nothing once the claims, the pods and each server have what a healthy Cluster asks for. */
export async function notInEffect(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<Pending | undefined> {
  const { name, namespace = '' } = cluster.metadata;
  const advice = `see "kubectl -n ${namespace} describe cluster ${name}"`;
  const waitingFor = (what: string): Pending =>
    new Pending(`waiting for ${what}`, 'ClusterUnhealthy', advice, true);

  const claims = await claimsOf(session, cluster);
  const [small] = claimsToGrow(cluster, claims, ({ status }) => status?.capacity?.storage);
  if (small) return waitingFor(`claim ${small.claim.metadata.name} to grow to ${small.size}`);

  const given = Object.entries(plannedCluster(plan).spec.postgresql?.parameters ?? {});
  const parameters = Object.fromEntries(given.filter(([key]) => !EXTENDED.includes(key)));
  for (const pod of (await podsOf(session, cluster)).filter(isInstance)) {
    const instance = { name: pod.metadata.name, namespace };
    const [lacked] = lackedBy(pod, cluster);
    if (lacked) return waitingFor(`${instance.name} to restart with its new ${lacked}`);
    const unapplied = await session.postgres.unapplied(instance, parameters);
    const refused = unapplied.find(({ awaits }) => awaits === 'correction');
    if (refused) {
      throw new Failure(
        'VerifyFailed',
        `databases.${plan.name}.parameters.${refused.name}: PostgreSQL refuses the name or its ` +
          'value, and would not start with it; correct it, and apply that',
      );
    }
    const names = [...new Set(unapplied.map((setting) => setting.name))].join(', ');
    if (names) return waitingFor(`${names} to take effect on ${instance.name}`);
  }
  return undefined;
}
