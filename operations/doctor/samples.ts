// Asks the pods what no list shows: the logs of those that fail, and how full the volumes are.
import { isInstance } from '../../health/postgres';
import { SIDECAR } from '../../upstream/cnpg/names';
import type { Pod } from '../../upstream/kubernetes/objects';
import { ApiError, type Live } from '../kubernetes/api';
import { mountsOf } from '../postgres/disks/measure';
import type { Unread } from '../runtime/inventory';
import { POSTGRES_CONTAINER } from '../session/postgres';
import type { Session } from '../session/session';
import type { Samples } from './assess';
import { failingArchiver } from './clusters';
import { percentagesIn } from './disk';
import type { NamespaceObjects } from './namespace-objects';
import { containersOf, failedContainers, logKey } from './pods';
import { redact } from './redact';
import type { Workload } from './workload';

const MOST_LOGS = 3;
const AT_ONCE = 8;

export class Sampler implements Samples {
  readonly logs = new Map<string, string>();
  readonly usage = new Map<string, number>();
  readonly unread: Unread[] = [];

  constructor(private readonly session: Pick<Session, 'api'>) {}

  async sample(workloads: readonly Workload[]): Promise<this> {
    const queue = [...workloads];
    const work = async (): Promise<void> => {
      for (let next = queue.shift(); next; next = queue.shift()) {
        await this.readLogs(next);
        await this.measure(next);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return this;
  }

  async readLog(
    pod: Live<Pod>,
    container: string,
    inNamespace: NamespaceObjects,
  ): Promise<string | undefined> {
    const { name, namespace = '' } = pod.metadata;
    const key = logKey(pod, container);
    if (this.logs.has(key)) return this.logs.get(key);
    await this.noting('logs', async () => {
      const log = await this.session.api.logs({ name, namespace }, container);
      this.logs.set(key, redact(log, inNamespace));
    });
    return this.logs.get(key);
  }

  private async readLogs(workload: Workload): Promise<void> {
    for (const [pod, { name }] of failedContainers(workload).slice(-MOST_LOGS)) {
      await this.readLog(pod, name, workload.inNamespace);
    }
    const archiver = failingArchiver(workload);
    if (archiver && containersOf(archiver).some(({ name }) => name === SIDECAR)) {
      await this.readLog(archiver, SIDECAR, workload.inNamespace);
    }
  }

  /** Only PostgreSQL's image is sure to have `df`. */
  private async measure({ pods }: Workload): Promise<void> {
    for (const pod of pods.filter(isInstance)) {
      const { name, namespace = '' } = pod.metadata;
      const mounts = mountsOf(pod, POSTGRES_CONTAINER);
      const runs = containersOf(pod).some(
        (item) => item.name === POSTGRES_CONTAINER && item.state?.running,
      );
      if (!runs || mounts.length === 0) continue;
      await this.noting('disk usage', async () => {
        const command = ['df', '-P', ...mounts.map(({ path }) => path)];
        const { output, errors } = await this.session.api.exec(
          { name, namespace },
          POSTGRES_CONTAINER,
          command,
        );
        const percentages = percentagesIn(output);
        if (percentages.length !== mounts.length) {
          const why = `df failed in ${namespace}/${name}: ${errors}`;
          this.unread.push({ kind: 'disk usage', why });
          return;
        }
        for (const [index, { claim }] of mounts.entries()) {
          this.usage.set(`${namespace}/${claim}`, percentages[index] ?? 0);
        }
      });
    }
  }

  private async noting(kind: string, read: () => Promise<void>): Promise<void> {
    try {
      await read();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.unread.push({ kind, why: error.message });
    }
  }
}
