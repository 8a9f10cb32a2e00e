// Says how far long work has got, how fast it goes, and how long it has left.
import { duration } from '../../core/time';
import type { Clock } from '../session/session';

const UNITS = ['KiB', 'MiB', 'GiB', 'TiB'];

export function inBytes(bytes: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log2(bytes) / 10), 1), UNITS.length);
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(amount < 10 ? 1 : 0)} ${UNITS[power - 1]}`;
}

export interface Amount {
  /** Such as "unpacking the backup". A change starts the rate anew. */
  readonly doing: string;
  readonly unit: 'bytes' | 'segments';
  readonly done: number;
  readonly total?: number;
}

function describe({ doing, unit, done, total }: Amount, rate: number): string {
  // An estimate that has been passed says nothing.
  const whole = total !== undefined && total >= done ? total : undefined;
  const isBytes = unit === 'bytes';
  const count = isBytes
    ? `${inBytes(done)}${whole ? ` of ${inBytes(whole)}` : ''}`
    : `${done}${whole ? ` of at most ${whole}` : ''} segments`;
  if (!(rate > 0)) return `${doing}: ${count}`;
  const speed = isBytes ? `${inBytes(rate)}/s` : `${Math.round(rate * 60)} a minute`;
  const left = whole
    ? `, ${isBytes ? 'about' : 'up to'} ${duration(Math.max((whole - done) / rate, 1))} left`
    : '';
  return `${doing}: ${count}, ${speed}${left}`;
}

const FIRST_SECONDS = 5;
const MOST_SECONDS = 60;

export class Meter {
  private readonly began: number;
  private looked: number;
  private first?: Amount & { readonly at: number };

  constructor(private readonly clock: Clock) {
    this.began = this.looked = this.seconds();
  }

  /** Looking costs a command in a pod and a line in a log, so it grows rarer as the work goes on. */
  isDue(): boolean {
    const now = this.seconds();
    const pause = Math.min(Math.max((now - this.began) / 10, FIRST_SECONDS), MOST_SECONDS);
    if (now - this.looked < pause) return false;
    this.looked = now;
    return true;
  }

  describe(amount: Amount): string {
    const at = this.seconds();
    if (this.first?.doing !== amount.doing || amount.done < this.first.done)
      this.first = { ...amount, at };
    return describe(amount, (amount.done - this.first.done) / (at - this.first.at));
  }

  private seconds(): number {
    return this.clock.now().getTime() / 1000;
  }
}
