// What the kill and race sweeps need to know of the operation that they disturb.
import type { FakeCluster } from '../cluster/fake-cluster';
import type { Kill } from '../cluster/faults';
import type { Process } from '../cluster/session';

/** Names the guarantees that the cluster, as it now is, does not keep. */
type Check<S> = (scenario: S, k8s: FakeCluster) => string[] | Promise<string[]>;

/** An operation that another process must be able to finish. */
export interface Resumable<S> {
  readonly scenarios: Readonly<Record<string, () => Promise<S>>>;
  readonly brokenByFinish: Check<S>;
  readonly kills: {
    readonly of: (scenario: S) => Process;
    readonly atSleeps?: boolean;
    /** A read leaves the cluster as it was, so this only adds a second try of the same state. */
    readonly afterReads?: boolean;
    /** So that a sweep which has shrunk to nothing does not pass. */
    readonly moreThan: number;
    /** `position` counts the kills. The kill's cluster is the one that the process will run on. */
    readonly resume: (scenario: S, kill: Kill, position: number) => Process;
  };
}

export interface RestoreScenario {
  readonly start: FakeCluster;
  readonly viaCommand: Process;
  readonly viaPulumi: Process;
  readonly abort: Process;
  /** Others reach a point after which an abort lets the restore stand. */
  readonly neverStands?: boolean;
}

/** The restores of one database engine. */
export interface Engine<S extends RestoreScenario> extends Resumable<S> {
  /** Of the last restore in the journal. */
  readonly stateOf: (scenario: S, k8s: FakeCluster) => string | undefined;
  readonly brokenByAbort: Check<S>;
  readonly aborts: {
    /** After a kill at each write, and before one read in so many. */
    readonly everyNthRead: number;
    readonly moreThan: number;
    /** Whether the abort is then killed at each of its own writes. */
    readonly killedToo?: boolean;
  };
  readonly races: {
    /** How many seeded runs each sweep has. */
    readonly seeds: { twoRuns: number; abort: number; apiErrors: number };
    /** Whether those start at random calls, or at evenly spaced ones. */
    readonly randomStarts?: boolean;
    /** Reads at which a process is stalled, as it is at every write but the journal's. */
    readonly stalledReads?: RegExp;
    /** Writes after which it is stalled too, and from which each seed also runs. */
    readonly criticalWrites?: RegExp;
    /** What the controllers are given after two runs, before the check. */
    readonly settleSeconds?: number;
  };
}

export const broken = (guarantees: Record<string, unknown>): string[] =>
  Object.keys(guarantees).filter((name) => !guarantees[name]);

/** Checks each point in turn. Resolves to what was broken or thrown, each with where it happened. */
export async function sweep<P extends { readonly where: string }>(
  points: readonly P[],
  check: (point: P, position: number) => Promise<string[]>,
): Promise<string[]> {
  const problems: string[] = [];
  for (const [position, point] of points.entries()) {
    const found = await check(point, position).catch((error: Error) => [error.message]);
    problems.push(...found.map((problem) => `${point.where}: ${problem}`));
  }
  return problems;
}
