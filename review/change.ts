/** The worst first. */
export const RISKS = [
  'data-loss',
  'refused',
  'restore',
  'downtime',
  // Some clients are cut off, or something stops working, until someone acts.
  'disruption',
  // A commit or a backup is less certain to be there when it is needed.
  'durability',
  // Fewer failures can be survived.
  'redundancy',
  // More can reach the data, or they need less to do so.
  'exposure',
  'restart',
  // One of `keelson synth`, which the base did not have.
  'warning',
  // No rule knows what the change does.
  'not-assessed',
  'safe',
] as const;
export type Risk = (typeof RISKS)[number];

export interface FieldChange {
  /** Such as `spec.containers[name=api].image`. */
  readonly path: string;
  /** Absent when the field is new. Secret values are already hidden. */
  readonly before?: unknown;
  /** Absent when the field is removed. */
  readonly after?: unknown;
}

/** One consequence. An object can have several, and each changed field belongs to one of them. */
export interface Change {
  readonly risk: Risk;
  readonly environment: string;
  /** Such as `Cluster shop/orders`. */
  readonly object: string;
  readonly action: 'add' | 'remove' | 'change';
  /** What will happen, as a sentence. Plain text that may hold users' words. */
  readonly message: string;
  /** The safe way to do it. */
  readonly advice?: string;
  /** For a loss: the entry of `acceptLoss` that consents to it. */
  readonly consent?: string;
  /** The file consents. It keeps its risk, and stops nothing. */
  readonly accepted?: boolean;
  readonly fields: readonly FieldChange[];
}

export const BLOCKING: readonly Risk[] = ['data-loss', 'refused'];

export function blocks({ risk, accepted }: Change, failOn: readonly Risk[] = BLOCKING): boolean {
  return failOn.includes(risk) && !accepted;
}

export function worstFirst(changes: readonly Change[]): Change[] {
  return changes.toSorted((one, other) => RISKS.indexOf(one.risk) - RISKS.indexOf(other.risk));
}
