// The tasks of Keelson's own pods. Each imports only what it needs, since every call starts a pod.
import { show, UserError } from '../core/problem';
import {
  parseDrillJob,
  parseSnapshotJob,
  parseStoreRequest,
} from '../operations/etcd/store/formats';
import { S3SnapshotStore } from '../operations/etcd/store/s3-snapshot-store';
import { answerCall, answerLine } from '../operations/etcd/store/store-call';
import type { SnapshotFolder } from '../upstream/etcd/etcd-manifest';
import { progress } from './output';

function openStore(folder: SnapshotFolder): S3SnapshotStore {
  const { AWS_ACCESS_KEY_ID: accessKey = '', AWS_SECRET_ACCESS_KEY: secretKey = '' } = process.env;
  return new S3SnapshotStore(folder, { accessKey, secretKey });
}

async function store(json: string): Promise<void> {
  const { folder, call } = parseStoreRequest(json);
  const answer = await answerCall(openStore(folder), call);
  console.log(answerLine(answer));
  if (answer.failure) process.exitCode = 1;
}

async function snapshot(json: string): Promise<void> {
  const job = parseSnapshotJob(json);
  const { clock } = await import('../operations/runtime/clock.js');
  const { Connection } = await import('../operations/kubernetes/connection.js');
  const { KubernetesApi } = await import('../operations/kubernetes/kubernetes-api.js');
  const { takeSnapshot } = await import('../operations/etcd/take-snapshot.js');
  const api = new KubernetesApi(await Connection.inCluster());
  const record = await takeSnapshot({ api, clock, progress }, openStore(job.folder), job);
  console.log(JSON.stringify(record));
}

async function drill(json: string): Promise<void> {
  const job = parseDrillJob(json);
  const { Connection } = await import('../operations/kubernetes/connection.js');
  const { sessionOver } = await import('../operations/connect/open-session.js');
  const { scheduledDrills } = await import('../operations/etcd/drill.js');
  const records = await scheduledDrills(sessionOver(await Connection.inCluster(), progress), job);
  for (const record of records) console.log(JSON.stringify(record));
  if (records.some(({ outcome }) => outcome !== 'passed')) process.exitCode = 2;
}

async function sync(json: string): Promise<void> {
  const { Connection } = await import('../operations/kubernetes/connection.js');
  const { sessionOver } = await import('../operations/connect/open-session.js');
  const { syncJob } = await import('../operations/replicas/job.js');
  const summaries = await syncJob(sessionOver(await Connection.inCluster(), progress), json);
  for (const summary of summaries) console.log(JSON.stringify(summary));
  // A failed drill has its report and its alert. The Job fails only if it could not do its work.
  if (summaries.some(({ state }) => state === 'unknown')) process.exitCode = 1;
}

async function grow(json: string): Promise<void> {
  const { Connection } = await import('../operations/kubernetes/connection.js');
  const { sessionOver } = await import('../operations/connect/open-session.js');
  const { growJob } = await import('../operations/postgres/disks/job.js');
  const growth = await growJob(sessionOver(await Connection.inCluster(), progress), json);
  console.log(JSON.stringify(growth));
  if (growth.unread.length > 0) process.exitCode = 1;
}

export async function agent(task: string, json: string): Promise<void> {
  if (task === 'store') return store(json);
  if (task === 'snapshot') return snapshot(json);
  if (task === 'drill') return drill(json);
  if (task === 'sync') return sync(json);
  if (task === 'grow') return grow(json);
  throw new UserError(
    `the agent has no task ${show(task)}; use "store", "snapshot", "drill", "sync" or "grow"`,
  );
}
