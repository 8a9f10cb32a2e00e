import type { Plan } from '../session/plan';

/** Each reading of a store is a pod. */
const STORES_AT_ONCE = 8;

export async function readStores<T>(
  plans: readonly Plan[],
  read: (plan: Plan) => Promise<T>,
): Promise<Map<Plan, T>> {
  const found = new Map<Plan, T>();
  const waiting = plans.values();
  const work = async (): Promise<void> => {
    for (const plan of waiting) found.set(plan, await read(plan));
  };
  await Promise.all(Array.from({ length: STORES_AT_ONCE }, work));
  return found;
}
