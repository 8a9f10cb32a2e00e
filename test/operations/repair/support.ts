import { carryOutAgreed } from '../../../operations/repair/repair';
import { applicableRepairs, repairNamed } from '../../../operations/repair/repairs';
import type { Bench } from '../../support/bench';

export type Change = (bench: Bench) => unknown;

export function propose(bench: Bench, repair: string, name?: string) {
  const { session, rendering } = bench;
  return repairNamed(rendering, repair, name).propose(session, rendering, name ?? '');
}

/** `meanwhile` happens while the question is on the screen. */
export async function carryOut(bench: Bench, repair: string, name?: string, meanwhile?: Change) {
  const proposal = await propose(bench, repair, name);
  expect(bench.writes).toEqual([]);
  meanwhile?.(bench);
  await carryOutAgreed(proposal, () => propose(bench, repair, name));
  return proposal;
}

export async function expectRefusal(bench: Bench, why: string, repair: string, name?: string) {
  await expect(carryOut(bench, repair, name)).rejects.toThrow(why);
  expect(bench.writes).toEqual([]);
}

export async function listed({ session, rendering }: Bench): Promise<string[]> {
  const { repairs } = await applicableRepairs(session, rendering);
  return repairs.map(({ repair, name = '' }) => `${repair} ${name}`.trim());
}
