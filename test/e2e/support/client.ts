import { randomUUID } from 'node:crypto';
import type { Running } from '../../support/process';
import { eventually, kubectl, tryKubectl } from './cluster';
import type { Shop } from './shop';

export interface Answer {
  /** When it reached this process, in seconds on the clock of `performance.now()`. */
  readonly at: number;
  readonly text: string;
}

export const seconds = (): number => performance.now() / 1000;

// A new connection for each query, as a client makes after its own was cut. The timeout is libpq's
// lowest, and the query comes through the environment so that it needs no quoting.
const ASK = `until [ -e "$STOP_FILE" ]; do
  answer=$(PGCONNECT_TIMEOUT=2 psql -XAtq -c "$QUERY" 2>/dev/null) && echo "$answer"
  sleep 0.2
done`;

/** Asks one question again and again through a stable Service, from a pod that has its login. */
export class Client {
  readonly answers: Answer[] = [];
  private readonly stopFile = `/tmp/stop-${randomUUID()}`;
  private readonly inPod: string[];
  private readonly asking: Running;

  constructor(namespace: string, pod: string, query: string) {
    this.inPod = ['-n', namespace, 'exec', pod, '--'];
    const variables = [`QUERY=${query}`, `STOP_FILE=${this.stopFile}`];
    this.asking = tryKubectl([...this.inPod, 'env', ...variables, 'sh', '-c', ASK]);
    this.asking.child.stdout?.on('data', (chunk: string) => {
      for (const text of chunk.split('\n').filter(Boolean)) {
        this.answers.push({ at: seconds(), text });
      }
    });
  }

  /** The first time that it was told this. */
  hears(text: string): Promise<Answer> {
    return eventually(`a client reads "${text}"`, () =>
      this.answers.find((answer) => answer.text === text),
    );
  }

  async stop(): Promise<void> {
    await kubectl([...this.inPod, 'touch', this.stopFile]);
    await this.asking;
  }

  /** Stops after one more answer, and resolves to the longest time between two. */
  async longestSilence(): Promise<number> {
    const soFar = this.answers.length;
    await eventually('a client is answered again', () => this.answers.length > soFar);
    await this.stop();
    const times = this.answers.map(({ at }) => at);
    return Math.max(...times.slice(1).map((at, index) => at - (times[index] ?? at)));
  }
}

/** Commits one row after another. Each answer is the acknowledgement of one. */
export class Writer extends Client {
  static readonly TABLE = 'CREATE TABLE counted (id uuid DEFAULT gen_random_uuid())';

  constructor(private readonly shop: Shop) {
    super(shop.namespace, 'deploy/api', 'INSERT INTO counted DEFAULT VALUES RETURNING id');
  }

  /** The acknowledged rows that the database in service lacks. */
  async lost(): Promise<string[]> {
    const stored = new Set((await this.shop.sql('TABLE counted')).split('\n'));
    return this.answers.map(({ text }) => text).filter((id) => !stored.has(id));
  }
}
