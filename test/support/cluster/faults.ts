// What can happen to a process: it is killed, its calls fail, or another runs beside it.
import { ApiError } from '../../../operations/kubernetes/api';
import type { FakeCluster } from './fake-cluster';
import { type Call, type FakeSession, type Interceptor, type Process, sessionOn } from './session';

/** Mulberry32: numbers from 0 up to 1 that depend on the seed alone. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export interface Kill {
  readonly where: string;
  readonly call: Call;
  readonly index: number;
  readonly side: 'before' | 'after';
  /** What the kill leaves. No handler of the killed process has run. */
  readonly k8s: FakeCluster;
}

/** Runs a process once, and gives the cluster as a kill before and after each call would leave it. */
export async function everyKill(
  start: FakeCluster,
  process: Process,
  atSleeps = false,
): Promise<Kill[]> {
  const k8s = start.snapshot();
  const kills: Kill[] = [];
  let calls = 0;
  await process(
    sessionOn(k8s, async (call, effect) => {
      if (call.name === 'sleep' && !atSleeps) return effect();
      const index = calls++;
      const kill = (side: Kill['side']): void => {
        const where = `killed ${side} call ${index} (${call.name})`;
        kills.push({ where, call, index, side, k8s: k8s.snapshot() });
      };
      kill('before');
      try {
        return effect();
      } finally {
        kill('after');
      }
    }),
  );
  return kills;
}

/** A call, by its name or a pattern, or the first call of a step, by `step NAME`. */
function reaches(moment: string | RegExp, call: Call, { lines }: FakeSession): boolean {
  if (typeof moment !== 'string') return moment.test(call.name);
  const step = /^step (.*)/.exec(moment)?.[1];
  return step ? lines.some((line) => line.includes(`] ${step}: `)) : call.name === moment;
}

/** Runs a process, and lets something happen just before the moment. */
export async function interrupting<T>(
  k8s: FakeCluster,
  moment: string | RegExp,
  interrupt: () => unknown,
  process: Process<T>,
): Promise<T> {
  let happened = false;
  const session = sessionOn(k8s, async (call, effect) => {
    if (!happened && reaches(moment, call, session)) {
      happened = true;
      await interrupt();
    }
    return effect();
  });
  const result = await process(session);
  if (!happened) throw new Error(`the process never came to "${moment}"`);
  return result;
}

export function killAt(k8s: FakeCluster, moment: string | RegExp, process: Process): Promise<void> {
  return new Promise((resolve, reject) => {
    interrupting(k8s, moment, () => new Promise(() => resolve()), process).catch(reject);
  });
}

/** Fails some calls before their effect, and some after it, with the answer lost. */
export function flaky(random: () => number, rate: number): Interceptor {
  return async (call, effect) => {
    if (call.name === 'sleep' || random() >= rate) return effect();
    if (random() < 0.5) throw new ApiError(random() < 0.5 ? 503 : 429, `${call.name} was refused`);
    effect();
    throw new ApiError(0, `the answer to ${call.name} was lost`);
  };
}

/** Says which of the waiting processes makes the next call. */
export type Schedule = (waiting: readonly number[]) => number;

/** Gives each process bursts of calls, of a length that also depends on the seed. */
export function inBursts(random: () => number): Schedule {
  const change = [0.5, 0.2, 0.03][Math.floor(random() * 3)]!;
  let current = -1;
  return (waiting) => {
    if (!waiting.includes(current) || random() < change)
      current = waiting[Math.floor(random() * waiting.length)]!;
    return current;
  };
}

/** The first process makes so many calls alone, and its next is then held up by `others`. */
export function afterHeadStart(calls: number, others: Schedule): Schedule {
  let made = 0;
  return (waiting) => (waiting.includes(0) && made++ < calls ? 0 : others(waiting));
}

/** Runs processes side by side, one call at a time. */
export function race(
  k8s: FakeCluster,
  schedule: Schedule,
  ...processes: Process[]
): Promise<PromiseSettledResult<any>[]> {
  const parked = new Map<number, () => void>();
  let alive = processes.length;
  const proceed = (): void => {
    if (alive === 0 || parked.size < alive) return;
    const next = schedule([...parked.keys()].sort());
    const release = parked.get(next)!;
    parked.delete(next);
    release();
  };
  const interceptorOf =
    (index: number): Interceptor =>
    (_call, effect) =>
      new Promise<void>((release) => {
        parked.set(index, release);
        proceed();
      }).then(effect);
  return Promise.allSettled(
    processes.map((process, index) =>
      process(sessionOn(k8s, interceptorOf(index))).finally(() => {
        alive--;
        proceed();
      }),
    ),
  );
}
