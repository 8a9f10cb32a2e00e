import type { DatabasePlan } from '../../charts/rendering';
import type { Archive } from '../../constructs/cluster-manifest';
import { LABELS } from '../../constructs/names';
import { lastLine, runTaskPod, taskPodName, type TaskSession } from '../cluster/task-pod';
import { Failure } from '../failure';
import { plannedStore } from '../plan';
import { ARCHIVE_CONTAINER, ARCHIVE_TASK, archivePod, type ArchiveRequest } from './archive-pod';
import { withoutWalOfOldMajor } from './before-upgrade';
import type { ArchiveReader, Archives, Listing } from './listing';

const DENIED =
  /AccessDenied|Forbidden|Permission denied|InvalidAccessKey|Signature|credential|\b40[13]\b/i;

/** Reads the store from inside the cluster, where private endpoints and Workload Identity work. */
export class PodArchives implements Archives {
  constructor(private readonly session: TaskSession) {}

  async list(plan: ArchiveReader, archives: readonly Archive[]): Promise<Listing[]> {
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
    plan: ArchiveReader,
    storeName: string,
    request: ArchiveRequest,
  ): Promise<Listing[]> {
    const store = plannedStore(plan, storeName);
    const [log = ''] = await runTaskPod(this.session, {
      pod: archivePod(plan, taskPodName(`${plan.name}-ls`), store, request),
      namespace: plan.namespace,
      labels: { ...ARCHIVE_TASK, ['kind' in plan ? LABELS.replica : LABELS.database]: plan.name },
      containers: [ARCHIVE_CONTAINER],
      status: 'reading the store',
      reason: 'ArchiveUnreadable',
    });

    const result = /^LISTINGS (.*)$/m.exec(log)?.[1];
    if (result) {
      const listings = JSON.parse(
        result,
        (_key, value: unknown) => value ?? undefined,
      ) as Listing[];
      return listings.map(withoutWalOfOldMajor);
    }
    const line = lastLine(log);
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
}
