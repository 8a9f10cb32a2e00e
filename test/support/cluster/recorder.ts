import type { Stored } from './api-server';

/** Something that was done to an object, and how the data stood at that moment. */
export interface RecordedEvent {
  readonly what: 'created' | 'fenced' | 'deleted' | 'restart' | 'promote';
  readonly name: string;
  readonly uid: string;
  readonly gitopsHeld?: boolean;
  /** A recovery from its archive would have held a restore's marker. */
  readonly walFlushed?: boolean;
  /** Commits that it had acknowledged, and that such a recovery would have lacked. */
  readonly unrecoverable?: number;
  /** All its volumes would outlive their claims. */
  readonly retained?: boolean;
}

/** Its lists are never changed in place, so a snapshot shares them. */
export class Recorder {
  events: readonly RecordedEvent[] = [];
  /** What was seen, and must never be. */
  violations: readonly string[] = [];

  record(what: RecordedEvent['what'], { metadata: { name, uid } }: Stored, facts = {}): void {
    this.events = [...this.events, { what, name, uid, ...facts }];
  }

  violate(rule: string): void {
    if (!this.violations.includes(rule)) this.violations = [...this.violations, rule];
  }

  /** Such as `restart orders-2` and `promote orders-2`, in order. */
  get summary(): string[] {
    return this.events.map(({ what, name }) => `${what} ${name}`);
  }
}
