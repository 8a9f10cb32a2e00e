import { carryOutAgreed } from '../../../operations/repair/repair';
import { applicableRepairs, repairNamed } from '../../../operations/repair/repairs';
import type { StagedCluster } from '../../support/cluster/static/applied';

export type Change = (staged: StagedCluster) => unknown;

export function propose(staged: StagedCluster, repair: string, name?: string) {
  const { session, rendering } = staged;
  return repairNamed(rendering, repair, name).propose(session, rendering, name ?? '');
}

/** `meanwhile` happens while the question is on the screen. */
export async function carryOut(
  staged: StagedCluster,
  repair: string,
  name?: string,
  meanwhile?: Change,
) {
  const proposal = await propose(staged, repair, name);
  expect(staged.writes).toEqual([]);
  meanwhile?.(staged);
  await carryOutAgreed(proposal, () => propose(staged, repair, name));
  return proposal;
}

export async function expectRefusal(
  staged: StagedCluster,
  why: string,
  repair: string,
  name?: string,
) {
  await expect(carryOut(staged, repair, name)).rejects.toThrow(why);
  expect(staged.writes).toEqual([]);
}

export async function listed({ session, rendering }: StagedCluster): Promise<string[]> {
  const { repairs } = await applicableRepairs(session, rendering);
  return repairs.map(({ repair, name = '' }) => `${repair} ${name}`.trim());
}
