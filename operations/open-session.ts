import { setTimeout as sleep } from 'node:timers/promises';
import { PodArchives } from './archive/pod-archives';
import { Connection } from './cluster/connection';
import { KubernetesApi } from './cluster/kubernetes-api';
import { PsqlPostgres } from './postgres/psql-postgres';
import type { Clock, Session } from './session';

const clock: Clock = { now: () => new Date(), sleep: (seconds) => sleep(seconds * 1000) };

export interface LiveSession extends Session {
  readonly connection: Connection;
}

export async function openSession(
  context: string,
  progress: Session['progress'],
): Promise<LiveSession> {
  const connection = await Connection.open(context);
  const api = new KubernetesApi(connection);
  const archives = new PodArchives({ api, clock, progress });
  return { connection, api, postgres: new PsqlPostgres(api), archives, clock, progress };
}
