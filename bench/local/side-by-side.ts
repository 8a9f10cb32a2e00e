import { spawnSync } from 'node:child_process';
import type { Figure } from '../figure';

interface Output {
  readonly stdout: string;
  readonly stderr: string;
}

/** A whole process, as a user starts it. */
export interface Contender {
  readonly what: string;
  readonly command: readonly [program: string, ...args: string[]];
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Before each run, and not timed. */
  prepare?(): void;
  /** Throws unless the work was done, so that a failure cannot look fast. */
  check?(output: Output): void;
}

function timeOnce(contender: Contender): number {
  const { what, command, cwd, env } = contender;
  const [program, ...args] = command;
  contender.prepare?.();
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: Infinity };
  const start = performance.now();
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, options);
  const seconds = (performance.now() - start) / 1000;
  if (error) throw new Error(`${what}: ${error.message}`);
  if (status !== 0) throw new Error(`${what} ended with ${status ?? signal}: ${stderr}`);
  contender.check?.({ stdout: String(stdout), stderr: String(stderr) });
  return seconds;
}

export function median(values: readonly number[]): number {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)] ?? NaN;
}

function spread(seconds: readonly number[]): string {
  return `${Math.min(...seconds).toFixed(3)} to ${Math.max(...seconds).toFixed(3)} s`;
}

/** The two take turns, so that a busy spell slows both. `runs` is odd, to have a middle one. */
export function sideBySide(ours: Contender, peer: Contender, runs: number): Omit<Figure, 'atMost'> {
  const [, ...rounds] = Array.from({ length: 1 + runs }, () => ({
    our: timeOnce(ours),
    their: timeOnce(peer),
  }));
  const [our, their] = [rounds.map(({ our }) => our), rounds.map(({ their }) => their)];
  return {
    work: ours.what,
    seconds: median(our),
    beside: { what: peer.what, seconds: median(their) },
    remark: `medians of ${runs} runs after a warm-up; ${spread(our)} beside ${spread(their)}`,
  };
}

export function expectCount(what: string, found: number, wanted: number): void {
  if (found !== wanted) throw new Error(`expected ${wanted} ${what}, and found ${found}`);
}

export function expectClusters(yaml: string, wanted: number): void {
  for (const kind of ['Cluster', 'ObjectStore', 'ScheduledBackup']) {
    const found = yaml.match(new RegExp(`^kind: ${kind}$`, 'gm')) ?? [];
    expectCount(`${kind}s`, found.length, wanted);
  }
}
