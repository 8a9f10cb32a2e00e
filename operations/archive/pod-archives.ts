import { randomBytes } from 'node:crypto';
import type { DatabasePlan } from '../../charts/rendering';
import type { Archive } from '../../constructs/cluster-manifest';
import { KINDS } from '../../constructs/kinds';
import type { Manifest } from '../../constructs/manifest';
import { LABELS } from '../../constructs/names';
import type { Live } from '../cluster/api';
import { type PodObject, podTrouble } from '../cluster/live-objects';
import { Failure } from '../failure';
import { plannedStore } from '../plan';
import type { Session } from '../session';
import { Pending, retrying, type Waiter, waitUntil } from '../wait';
import {
  ARCHIVE_CONTAINER,
  ARCHIVE_POD_SECONDS,
  ARCHIVE_TASK,
  archivePod,
  type ArchiveRequest,
} from './archive-pod';
import type { Archives, Listing } from './listing';

const DENIED =
  /AccessDenied|Forbidden|Permission denied|InvalidAccessKey|Signature|credential|\b40[13]\b/i;
const START_SECONDS = 300;

/** Reads the store from inside the cluster, where private endpoints and Workload Identity work. */
export class PodArchives implements Archives {
  constructor(private readonly session: Waiter & Pick<Session, 'api'>) {}

  async list(plan: DatabasePlan, archives: readonly Archive[]): Promise<Listing[]> {
    const found = new Map<Archive, Listing | undefined>();
    for (const store of new Set(archives.map(({ objectStore }) => objectStore))) {
      const inStore = archives.filter(({ objectStore }) => objectStore === store);
      const servers = inStore.map(({ serverName }) => serverName);
      const listings = await this.run(plan, store, { servers, erase: false });
      inStore.forEach((archive, index) => found.set(archive, listings[index]));
    }
    return archives.flatMap((archive) => found.get(archive) ?? []);
  }

  async erase(plan: DatabasePlan, { objectStore, serverName }: Archive): Promise<void> {
    const [after] = await this.run(plan, objectStore, { servers: [serverName], erase: true });
    if (!after?.empty) {
      throw new Failure(
        'ArchiveUnreadable',
        `files remain in ${serverName}; check the permission to delete`,
      );
    }
  }

  private async run(
    plan: DatabasePlan,
    storeName: string,
    request: ArchiveRequest,
  ): Promise<Listing[]> {
    const { session } = this;
    const store = plannedStore(plan, storeName);
    const name = `${plan.name}-ls-${randomBytes(4).toString('hex')}`;
    await retrying(session, () => this.sweep(plan));
    const log = await this.output(archivePod(plan, name, store, request), plan.namespace);

    const result = /^LISTINGS (.*)$/m.exec(log)?.[1];
    if (result)
      return JSON.parse(result, (_key, value: unknown) => value ?? undefined) as Listing[];
    const line = log.trim().split('\n').at(-1) ?? '';
    const where = store.spec.configuration.destinationPath;
    throw DENIED.test(line)
      ? new Failure(
          'BadCredentials',
          `${where} refused the database's credentials (${line}); correct them`,
        )
      : new Failure(
          'ArchiveUnreadable',
          `${where} cannot be read (${line}); check the store's settings`,
        );
  }

  private async output(manifest: Manifest, namespace: string): Promise<string> {
    const { session } = this;
    const { api } = session;
    const status = 'reading the store';
    let pod: Live<PodObject> | undefined;
    const until = (phases: readonly string[], seconds: number): Promise<void> =>
      waitUntil(
        { ...session, progress: (line) => line !== status && session.progress(line) },
        { seconds, interval: 0.5 },
        async () => {
          pod = (await api.get<PodObject>(manifest)) ?? (await api.create<PodObject>(manifest));
          if (phases.includes(pod.status?.phase ?? '')) return undefined;
          const trouble = podTrouble(pod);
          return new Pending(trouble ? `${status}: ${trouble}` : status, 'ArchiveUnreadable');
        },
      );
    try {
      await until(['Running', 'Succeeded', 'Failed'], START_SECONDS);
      await until(['Succeeded', 'Failed'], ARCHIVE_POD_SECONDS);
      return await retrying(session, () =>
        api.logs({ name: manifest.metadata.name, namespace }, ARCHIVE_CONTAINER),
      );
    } finally {
      // One that stays behind is swept up by a later run.
      if (pod) await api.delete(pod).catch(() => undefined);
    }
  }

  /** Removes the pods of runs that were killed, once nothing can be waiting for them. */
  private async sweep({ name, namespace }: DatabasePlan): Promise<void> {
    const { api, clock } = this.session;
    const labels = { ...ARCHIVE_TASK, [LABELS.database]: name };
    for (const pod of await api.list(KINDS.pod, { namespace, labels })) {
      const age = clock.now().getTime() - Date.parse(pod.metadata.creationTimestamp ?? '');
      if (age > 2 * ARCHIVE_POD_SECONDS * 1000) await api.delete(pod);
    }
  }
}
