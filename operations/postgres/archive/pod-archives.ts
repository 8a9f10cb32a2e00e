import type { DatabasePlan } from '../../../charts/plans/rendering';
import { NO_NODE_ROLE } from '../../../constructs/stores/object-store';
import type { Archive } from '../../../upstream/cnpg/cluster-manifest';
import type { ObjectStore } from '../../../upstream/kubernetes/objects';
import { lastLine, runTaskPod, taskPodName, type TaskSession } from '../../runtime/task-pod';
import { Pending, waitUntil } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { ArchiveReader, Archives, Listing, RestorePoint } from '../../session/listing';
import { plannedStore } from '../../session/plan';
import { ARCHIVE_CONTAINER, ARCHIVE_TASK, archivePod, ownerLabel } from './archive-pod';
import { ARCHIVE_SCRIPT } from './archive-script';
import { withoutWalOfOldMajor } from './before-upgrade';

const DENIED =
  /AccessDenied|Forbidden|Permission denied|InvalidAccessKey|Signature|credential|\b40[13]\b/i;

/** A new association, role or policy takes some seconds to hold. */
const ASSOCIATION_PATIENCE = { seconds: 120, interval: 5 };
const POD_IDENTITY_ADVICE =
  'check that the cluster has the add-on eks-pod-identity-agent, and that the ServiceAccount ' +
  'has an association with a role that may use this folder';

function hasPodIdentity({ spec }: ObjectStore): boolean {
  const { configuration, instanceSidecarConfiguration: sidecar } = spec;
  const avoidsNodeRole = sidecar?.env?.some(({ name }) => name === NO_NODE_ROLE.name);
  return Boolean(configuration.s3Credentials?.inheritFromIAMRole && avoidsNodeRole);
}

interface ArchiveRequest {
  readonly servers: readonly string[];
  /** What is done to each before it is listed. See `Archives`. */
  readonly change?:
    | { readonly do: 'erase' | 'discard' }
    | { readonly do: 'keep'; readonly backup?: string }
    | { readonly do: 'complete'; readonly from: string }
    | { readonly do: 'mark'; readonly point: RestorePoint };
}

/** Reads the store from inside the cluster, where private endpoints and Workload Identity work. */
export class PodArchives implements Archives {
  constructor(private readonly session: TaskSession) {}

  async list(plan: ArchiveReader, archives: readonly Archive[]): Promise<Listing[]> {
    const found = new Map<Archive, Listing | undefined>();
    for (const store of new Set(archives.map(({ objectStore }) => objectStore))) {
      const inStore = archives.filter(({ objectStore }) => objectStore === store);
      const servers = inStore.map(({ serverName }) => serverName);
      const listings = await this.run(plan, store, { servers });
      inStore.forEach((archive, index) => found.set(archive, listings[index]));
    }
    return archives.flatMap((archive) => found.get(archive) ?? []);
  }

  async erase(plan: DatabasePlan, archive: Archive): Promise<void> {
    const { serverName } = archive;
    const after = await this.change(plan, archive, { do: 'erase' });
    if (!after?.empty) {
      throw new Failure(
        'ArchiveUnreadable',
        `files remain in ${serverName}; check the permission to delete`,
      );
    }
  }

  async discard(plan: DatabasePlan, archive: Archive): Promise<void> {
    await this.change(plan, archive, { do: 'discard' });
  }

  async keep(plan: DatabasePlan, archive: Archive, backup: string | undefined): Promise<void> {
    await this.change(plan, archive, { do: 'keep', backup });
  }

  async complete(plan: DatabasePlan, archive: Archive, from: string): Promise<void> {
    await this.change(plan, archive, { do: 'complete', from });
  }

  async mark(plan: DatabasePlan, archive: Archive, point: RestorePoint): Promise<void> {
    await this.change(plan, archive, { do: 'mark', point });
  }

  private async change(
    plan: DatabasePlan,
    { objectStore, serverName }: Archive,
    change: ArchiveRequest['change'],
  ): Promise<Listing | undefined> {
    return (await this.run(plan, objectStore, { servers: [serverName], change }))[0];
  }

  private async run(
    plan: ArchiveReader,
    store: string,
    request: ArchiveRequest,
  ): Promise<Listing[]> {
    const { session } = this;
    const listings = await runInStore<Listing[]>(session, plan, store, ARCHIVE_SCRIPT, request);
    return listings.map(withoutWalOfOldMajor);
  }
}

/** Runs a Python script beside Barman. Resolves to the JSON that it prints after `LISTINGS`. */
export async function runInStore<T>(
  session: TaskSession,
  plan: ArchiveReader,
  storeName: string,
  script: string,
  request: object,
): Promise<T> {
  const store = plannedStore(plan, storeName);
  const where = store.spec.configuration.destinationPath;
  const attempt = async (): Promise<T | Pending> => {
    const [log = ''] = await runTaskPod(session, {
      pod: archivePod(plan, taskPodName(`${plan.name}-ls`), store, script, request),
      namespace: plan.namespace,
      labels: { ...ARCHIVE_TASK, ...ownerLabel(plan) },
      containers: [ARCHIVE_CONTAINER],
      status: 'reading the store',
      reason: 'ArchiveUnreadable',
    });
    const result = /^LISTINGS (.*)$/m.exec(log)?.[1];
    if (result) return JSON.parse(result, (_key, value: unknown) => value ?? undefined) as T;
    const line = lastLine(log);
    if (!DENIED.test(line)) {
      const message = `${where} cannot be read (${line}); check the store's settings`;
      throw new Failure('ArchiveUnreadable', message);
    }
    if (hasPodIdentity(store)) {
      const status = `waiting for Pod Identity to open ${where} (${line})`;
      return new Pending(status, 'BadCredentials', POD_IDENTITY_ADVICE);
    }
    const message = `${where} refused the database's credentials (${line}); correct them`;
    throw new Failure('BadCredentials', message);
  };
  // EKS gives a pod its role only as it is created, so each attempt is a new pod.
  const first = await attempt();
  return first instanceof Pending ? waitUntil(session, ASSOCIATION_PATIENCE, attempt) : first;
}
