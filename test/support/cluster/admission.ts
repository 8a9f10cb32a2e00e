import { ApiError } from '../../../operations/kubernetes/api';
import type { Stored } from './api-server';
import { Controller } from './controller';

const annotation = (object: Stored, key: string): string | undefined =>
  object.metadata.annotations?.[`keelson.dev/${key}`];

export const isLabelledServing = ({ spec }: Stored): boolean =>
  spec.inheritedMetadata?.labels?.['keelson.dev/serving'] === 'true';

/** Whether the deletion guard refuses its deletion. Every database and etcd cluster has one here. */
export function isGuarded(object: Stored): boolean {
  const { labels, uid, generation, deletionTimestamp } = object.metadata;
  const owner = { Cluster: 'database', EtcdCluster: 'etcd' }[object.kind as string];
  if (!owner || !labels?.[`keelson.dev/${owner}`] || deletionTimestamp) return false;
  return annotation(object, 'deletable-v1') !== `${uid}/${generation}`;
}

export class Admission extends Controller {
  readonly guards = isGuarded;

  /** The rules of the rendered admission policy that a restore itself could run into. */
  admit(object: Stored, before?: Stored): void {
    if (object.kind !== 'Cluster') return;
    const deny = (why: string): never => {
      throw new ApiError(422, `admission denied the request: ${why}`);
    };
    if (!before && this.k8s.faults.admission) deny(this.k8s.faults.admission);
    if (!before && annotation(object, 'generation') !== annotation(object, 'restore'))
      deny('only its restore may create a restored Cluster');
    if (annotation(object, 'superseded-by') && isLabelledServing(object))
      deny('a restore took this Cluster out of service');
  }
}
