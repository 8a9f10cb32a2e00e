import { PodArchives } from './archive/pod-archives';
import { clock } from './clock';
import { Connection } from './cluster/connection';
import { KubernetesApi } from './cluster/kubernetes-api';
import { PodMembers } from './etcd/store/pod-members';
import { podSnapshotStores } from './etcd/store/pod-snapshot-stores';
import { PsqlAnalytics } from './postgres/psql-analytics';
import { PsqlCatalogs } from './postgres/psql-catalogs';
import { PsqlPostgres } from './postgres/psql-postgres';
import { podStoreFiles } from './secrets/store-files';
import type { LiveSession, Session } from './session';

export function sessionOver(connection: Connection, progress: Session['progress']): LiveSession {
  const api = new KubernetesApi(connection);
  const tasks = { api, clock, progress };
  return {
    ...tasks,
    connection,
    postgres: new PsqlPostgres(api),
    catalogs: new PsqlCatalogs(api),
    analytics: new PsqlAnalytics(api),
    archives: new PodArchives(tasks),
    snapshots: podSnapshotStores(tasks),
    storeFiles: podStoreFiles(tasks),
    members: new PodMembers(tasks),
  };
}

export async function openSession(
  context: string,
  progress: Session['progress'],
): Promise<LiveSession> {
  return sessionOver(await Connection.open(context), progress);
}
