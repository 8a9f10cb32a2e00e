// The operator makes a new standby's claim at the Cluster's size. From the snapshot of a volume
// that has grown, that claim never binds, and an unbound claim cannot be edited.
import { KINDS } from '../../../core/manifest';
import { merge } from '../../../core/merge';
import { ANNOTATIONS } from '../../../core/names';
import type { Claim } from '../../../upstream/kubernetes/objects';
import type { Live } from '../../kubernetes/api';
import { named } from '../../kubernetes/select';
import type { Session } from '../../session/session';
import { bytesOf, requestOf, type SizedVolume } from '../cluster/volume-sizes';

/** What the scheduler and the provisioner wrote about the first attempt. */
const OF_BINDING = /^(volume(\.beta)?|pv)\.kubernetes\.io\//;

function larger({ metadata, spec }: Live<Claim>, storage?: string): object {
  const { name, namespace, labels, ownerReferences } = metadata;
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => !OF_BINDING.test(key));
  return {
    ...KINDS.claim,
    metadata: { name, namespace, labels, ownerReferences, annotations: Object.fromEntries(kept) },
    spec: merge(spec, { resources: { requests: { storage } } }),
  };
}

/**
 * Takes one step with each call. The new manifest waits on another claim meanwhile, so a later
 * run finishes what a killed one began.
 */
export async function remakeClaims(
  { api, progress }: Pick<Session, 'api' | 'progress'>,
  { claims, ceiling }: SizedVolume,
): Promise<void> {
  const keep = (keeper: Live<Claim>, manifest: string | null): Promise<unknown> =>
    api.patch(keeper, { metadata: { annotations: { [ANNOTATIONS.remaking]: manifest } } });
  const sizeOf = (claim: Claim): number => bytesOf(requestOf(claim));
  const [largest] = claims
    .filter(({ status }) => status?.phase === 'Bound')
    .sort((one, other) => sizeOf(other) - sizeOf(one));
  if (!ceiling || !largest) return;

  const keeper = claims.find(({ metadata }) => metadata.annotations?.[ANNOTATIONS.remaking]);
  const stored = keeper?.metadata.annotations?.[ANNOTATIONS.remaking];
  if (keeper && stored) {
    const manifest = JSON.parse(stored) as Claim;
    const live = named(claims, manifest.metadata.name);
    if (live?.metadata.deletionTimestamp) return;
    if (!live) await api.create(manifest);
    await keep(keeper, null);
    return;
  }
  const small = claims.find(
    (claim) =>
      claim.status?.phase === 'Pending' &&
      claim.spec.dataSource?.kind === 'VolumeSnapshot' &&
      !claim.metadata.deletionTimestamp &&
      sizeOf(claim) < sizeOf(largest),
  );
  if (!small) return;
  await keep(largest, JSON.stringify(larger(small, requestOf(largest))));
  await api.delete(small, { unchanged: true });
  progress(
    `making claim ${small.metadata.name} again at ${requestOf(largest)}, to fit its snapshot`,
  );
}
