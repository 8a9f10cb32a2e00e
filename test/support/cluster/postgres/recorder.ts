// Notes how the data stood at the moment that an operation did something to a Cluster.
import type { Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import type { RecordedEvent } from '../recorder';
import { recover } from './archive';

function stateOfData(k8s: FakeCluster, cluster: Stored): Partial<RecordedEvent> {
  const { name, namespace, uid } = cluster.metadata;
  const recovered = recover(k8s.pg.archive(k8s.pg.writtenPath(cluster)));
  const log = typeof recovered === 'string' ? [] : recovered.log;
  const end = log.at(-1)?.lsn ?? 0;
  const labels = { 'cnpg.io/cluster': name };
  const volumes = k8s.api
    .list('PersistentVolumeClaim', { namespace, labels })
    .map(({ spec }) => k8s.api.get('PersistentVolume', spec.volumeName));
  return {
    walFlushed: log.some(({ marker }) => marker !== undefined && marker !== 'backup'),
    unrecoverable: k8s.pg.acknowledged.filter(({ by, lsn }) => by === uid && lsn > end).length,
    retained: volumes.every(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Retain'),
  };
}

const fence = ({ metadata }: Stored): unknown => metadata.annotations?.['cnpg.io/fencedInstances'];

export function recordWrite(k8s: FakeCluster, before?: Stored, after?: Stored): void {
  const cluster = after ?? before;
  if (cluster.kind !== 'Cluster') return;
  const record = (what: RecordedEvent['what'], facts?: object): void =>
    k8s.recorder.record(what, cluster, { gitopsHeld: k8s.gitops.isHeld(), ...facts });
  if (!before) return record('created');
  if (!after) return record('deleted', stateOfData(k8s, cluster));
  // Two copies of a replica may serve, as long as one is frozen.
  if (cluster.metadata.labels?.['keelson.dev/replica']) return;
  if (fence(after) && !fence(before)) record('fenced', stateOfData(k8s, cluster));
  if (k8s.pg.serving(cluster.metadata.namespace).length > 1)
    k8s.recorder.violate('two Clusters serve');
}
