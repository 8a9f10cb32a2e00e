import { eventually, kubectl, tryKubectl } from '../../test/e2e/support/cluster';
import type { Running } from '../../test/support/process';

export interface Answer {
  /** When it reached this process, in seconds on the clock of `performance.now()`. */
  readonly at: number;
  readonly text: string;
}

export const seconds = (): number => performance.now() / 1000;

const STOP_FILE = '/tmp/stop-asking';

// A new connection for each query, as a client makes after its own was cut. The timeout is libpq's
// lowest, and the query comes through the environment so that it needs no quoting.
const ASK = `rm -f ${STOP_FILE}
until [ -e ${STOP_FILE} ]; do
  PGCONNECT_TIMEOUT=2 psql -XAtq -c "$QUERY" 2>/dev/null
  sleep 0.2
done`;

/** Asks one question again and again through a stable Service, from a pod that has its login. */
export class Client {
  private readonly answers: Answer[] = [];
  private readonly inPod: string[];
  private readonly asking: Running;

  constructor(namespace: string, pod: string, query: string) {
    this.inPod = ['-n', namespace, 'exec', pod, '--'];
    this.asking = tryKubectl([...this.inPod, 'env', `QUERY=${query}`, 'sh', '-c', ASK]);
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

  /** Stops after one more answer, and resolves to the longest time between two. */
  async longestSilence(): Promise<number> {
    const soFar = this.answers.length;
    await eventually('a client is answered again', () => this.answers.length > soFar);
    await kubectl([...this.inPod, 'touch', STOP_FILE]);
    await this.asking;
    const times = this.answers.map(({ at }) => at);
    return Math.max(...times.slice(1).map((at, index) => at - (times[index] ?? at)));
  }
}
