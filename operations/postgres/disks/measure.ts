// How full the claims are, as the pods that mount them see it.
import type { Claim, Pod } from '../../../upstream/kubernetes/objects';
import { ApiError, type ClusterApi, type Live } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import { bytesOf, requestOf } from '../cluster/volume-sizes';

/** With this, the instance manager says that there is no room for a WAL segment. */
const NO_WAL_SPACE = 4;

/** In bytes. `total` leaves out what is reserved for root. */
export interface Fill {
  readonly used: number;
  readonly total: number;
}

/** Where a container of a pod has each of its claims. */
export function mountsOf({ spec }: Pod, container?: string): { claim: string; path: string }[] {
  const mounts = spec.containers.find(({ name }) => name === container)?.volumeMounts ?? [];
  return mounts.flatMap(({ name, mountPath: path }) => {
    const claim = spec.volumes?.find((volume) => volume.name === name)?.persistentVolumeClaim;
    return claim ? [{ claim: claim.claimName, path }] : [];
  });
}

export function capacityOf(claim: Claim): number {
  return bytesOf(claim.status?.capacity?.storage ?? requestOf(claim));
}

/** When it last stopped for lack of space, unless it has been ready since. */
export function ranOutAt({ status }: Pod): string | undefined {
  const container = status?.containerStatuses?.find(({ name }) => name === POSTGRES_CONTAINER);
  const { exitCode, finishedAt } =
    container?.state?.terminated ?? container?.lastState?.terminated ?? {};
  return exitCode === NO_WAL_SPACE && !container?.ready ? String(finishedAt) : undefined;
}

/** Runs a command on the pod's volumes, and gives the numbers that `line` finds for each. */
async function onMounts(
  api: ClusterApi,
  pod: Live<Pod>,
  command: readonly string[],
  line: RegExp,
): Promise<[claim: string, bytes: number[]][]> {
  const { name, namespace = '' } = pod.metadata;
  // A Job's container is named after its task, and admission may put another before it.
  const container = pod.spec.containers.find((it) => mountsOf(pod, it.name).length > 0)?.name;
  if (!container) return [];
  const mounts = mountsOf(pod, container);
  const paths = mounts.map(({ path }) => path);
  const { output, errors } = await api.exec({ name, namespace }, container, [...command, ...paths]);
  const found = [...output.matchAll(line)];
  if (found.length !== mounts.length)
    throw new Failure('NoCapacity', `${command[0]} failed in pod ${name}: ${errors}`);
  return mounts.map(({ claim }, index) => [
    claim,
    (found[index] ?? []).slice(1).map((kibibytes) => Number(kibibytes) * 1024),
  ]);
}

export interface Measurement {
  /** By claim. One that no running pod mounts is absent. */
  readonly fills: ReadonlyMap<string, Fill>;
  /** Why a running pod could not be asked. */
  readonly unread: readonly string[];
}

/** One pod that does not answer must not keep the others from growing. */
export async function measure(api: ClusterApi, pods: readonly Live<Pod>[]): Promise<Measurement> {
  const fills = new Map<string, Fill>();
  const unread: string[] = [];
  for (const pod of pods) {
    const runs = pod.status?.containerStatuses?.some(({ state }) => state?.running);
    if (!runs || pod.metadata.deletionTimestamp) continue;
    try {
      const lines = await onMounts(api, pod, ['df', '-Pk'], / (\d+) +(\d+) +\d+% /g);
      for (const [claim, [used = 0, free = 0]] of lines)
        fills.set(claim, { used, total: used + free });
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof Failure)) throw error;
      unread.push(`the volumes of ${pod.metadata.name} were not measured: ${error.message}`);
    }
  }
  return { fills, unread };
}

/** The bytes of the files on each claim. `df` would count all that shares the node's disk. */
export async function contentsOf(api: ClusterApi, pod: Live<Pod>): Promise<Map<string, number>> {
  const lines = await onMounts(api, pod, ['du', '-skx'], /^(\d+)\s/gm);
  return new Map(lines.map(([claim, [bytes = 0]]) => [claim, bytes]));
}
