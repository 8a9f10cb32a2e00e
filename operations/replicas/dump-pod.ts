// The pod in which a dump is written or read. It only sleeps, and commands come through exec, so
// that its spec holds no password.
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { Pod } from '../../upstream/kubernetes/objects';
import { RESTRICTED_CONTAINER } from '../../upstream/kubernetes/pod-spec';
import { type Live, type LiveCluster, ref } from '../kubernetes/api';
import { podTrouble } from '../kubernetes/live-objects';
import { podSpecLike } from '../postgres/archive/pod-spec';
import { getOrCreate } from '../runtime/ownership';
import { Pending, waitUntil } from '../runtime/wait';
import type { DumpFile } from '../session/analytics';
import { POSTGRES_CONTAINER } from '../session/postgres';
import type { Session } from '../session/session';
import { DUMP_START_SECONDS } from './dumps';

const FOLDER = '/dump';

/** The fields that the operator fills in, also for an image from a catalog. */
interface Filled {
  readonly spec: { readonly postgresUID?: number };
  readonly status?: { readonly image?: string };
}

function dumpPod(plan: ReplicaPlan, claim: Live, copy: LiveCluster): Manifest {
  const { name, namespace, ownerReferences } = claim.metadata;
  const { spec, status } = copy as LiveCluster & Filled;
  const labels = { [LABELS.replica]: plan.name, [LABELS.task]: 'dump' };
  const { annotations } = spec.inheritedMetadata ?? {};
  const metadata = { name, namespace, labels, annotations, ownerReferences };
  const container = {
    name: POSTGRES_CONTAINER,
    image: status?.image ?? spec.imageName,
    imagePullPolicy: spec.imagePullPolicy,
    command: ['sleep', '2147483647'],
    env: [{ name: 'HOME', value: FOLDER }],
    resources: { requests: { cpu: '100m', memory: '128Mi' } },
    securityContext: RESTRICTED_CONTAINER,
    volumeMounts: [{ name: 'dump', mountPath: FOLDER }],
  };
  return {
    ...KINDS.pod,
    metadata,
    spec: {
      ...podSpecLike(spec, spec.postgresUID),
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      containers: [container],
      volumes: [{ name: 'dump', persistentVolumeClaim: { claimName: name } }],
    },
  };
}

/** Mounts a claim in a pod with the image of `copy`. Processes share one pod for each claim. */
export function openDump(
  session: Session,
  plan: ReplicaPlan,
  claim: Live,
  copy: LiveCluster,
): Promise<DumpFile> {
  const { api } = session;
  const manifest = dumpPod(plan, claim, copy);
  const { name } = manifest.metadata;
  return waitUntil(session, { seconds: DUMP_START_SECONDS, interval: 0.5 }, async () => {
    const pod = await getOrCreate<Pod>(api, manifest);
    const phase = pod.metadata.deletionTimestamp ? 'Terminating' : pod.status?.phase;
    if (phase === 'Running')
      return { pod: { name, namespace: plan.namespace }, path: `${FOLDER}/schemas.dump` };
    if (phase === 'Failed' || phase === 'Succeeded') await api.delete(pod);
    return new Pending([`mounting ${name}`, podTrouble(pod)].filter(Boolean).join(': '));
  });
}

/** A pod that is left behind is deleted with its claim, by `removeDump`. */
export async function closeDump({ api }: Session, { metadata }: Live): Promise<void> {
  const pod = await api.get(ref(KINDS.pod, metadata.name, metadata.namespace));
  if (pod) await api.delete(pod);
}
