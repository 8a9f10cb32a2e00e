import type { PodRef } from '../kubernetes/api';
import type { Check } from './checks';

export interface PhysicalRequest {
  readonly major: number;
  /** How many relations are read at once. */
  readonly jobs: number;
}

/** Reads every page of a server, which PostgreSQL otherwise checks only when a query needs it. */
export interface Physical {
  /** Puts amcheck into each database of a primary, in a schema of our own. */
  install(pod: PodRef): Promise<void>;
  /**
   * Starts the checks in the pod, unless they run or have ended. They outlive this process.
   * Resolves to their results, or to a number that changes for as long as they work.
   */
  run(pod: PodRef, request: PhysicalRequest): Promise<Check[] | number>;
  /** Stops the checks, forgets their results, and takes out what `install` put in. */
  remove(pod: PodRef): Promise<void>;
}
