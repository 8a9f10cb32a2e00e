import { carryOutAgreed } from '../../../operations/repair/repair';
import { applicableRepairs, repairNamed } from '../../../operations/repair/repairs';
import type { FakeCluster } from '../../support/cluster/fake-cluster';

export type Change = (k8s: FakeCluster) => unknown;

export function propose(k8s: FakeCluster, repair: string, name?: string) {
  const { session, rendering } = k8s;
  return repairNamed(rendering, repair, name).propose(session, rendering, name ?? '');
}

/** `meanwhile` happens while the question is on the screen. */
export async function carryOut(
  k8s: FakeCluster,
  repair: string,
  name?: string,
  meanwhile?: Change,
) {
  const proposal = await propose(k8s, repair, name);
  expect(k8s.writes).toEqual([]);
  meanwhile?.(k8s);
  await carryOutAgreed(proposal, () => propose(k8s, repair, name));
  return proposal;
}

export async function expectRefusal(k8s: FakeCluster, why: string, repair: string, name?: string) {
  await expect(carryOut(k8s, repair, name)).rejects.toThrow(why);
  expect(k8s.writes).toEqual([]);
}

export async function listed({ session, rendering }: FakeCluster): Promise<string[]> {
  const { repairs } = await applicableRepairs(session, rendering);
  return repairs.map(({ repair, name = '' }) => `${repair} ${name}`.trim());
}
