import { PodMembers } from '../etcd/store/pod-members';
import { podSnapshotStores } from '../etcd/store/pod-snapshot-stores';
import { Connection } from '../kubernetes/connection';
import { KubernetesApi } from '../kubernetes/kubernetes-api';
import { PodArchives } from '../postgres/archive/pod-archives';
import { PodActivity } from '../postgres/cluster/pod-activity';
import { PsqlPhysical } from '../postgres/physical/psql-physical';
import { PsqlAnalytics } from '../postgres/sql/psql-analytics';
import { PsqlCatalogs } from '../postgres/sql/psql-catalogs';
import { PsqlPostgres } from '../postgres/sql/psql-postgres';
import { PsqlUndo } from '../postgres/undo/psql-undo';
import { inWalPod } from '../postgres/wal/wal-pod';
import { WalReader } from '../postgres/wal/wal-reader';
import { clock } from '../runtime/clock';
import type { LiveSession } from '../session/live-session';
import type { Session } from '../session/session';
import { podStoreFiles } from './store-files';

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
    wal: new WalReader(api, inWalPod(tasks)),
    undo: new PsqlUndo(api),
    physical: new PsqlPhysical(api),
    activity: new PodActivity(api),
    snapshots: podSnapshotStores(tasks),
    storeFiles: podStoreFiles(tasks),
    members: new PodMembers(tasks),
  };
}

/** Pulumi opens a session for each step, and each new connection would run the credential plugin. */
const connections = new Map<string, Promise<Connection>>();

export async function openSession(
  context: string,
  progress: Session['progress'],
  kubeconfig?: string,
): Promise<LiveSession> {
  const key = JSON.stringify([context, kubeconfig]);
  const connection = connections.get(key) ?? Connection.open(context, kubeconfig);
  connections.set(key, connection);
  connection.catch(() => connections.delete(key));
  return sessionOver(await connection, progress);
}
