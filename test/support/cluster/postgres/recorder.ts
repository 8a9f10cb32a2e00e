// Notes how the data stood at the moment that an operation did something to a Cluster.
import type { Stored } from '../api-server';
import { recover } from './archive';
import { isHeld } from '../gitops';
import type { World } from './cloudnative-pg';

export interface Deed {
  readonly what: 'created' | 'fenced' | 'deleted';
  readonly name: string;
  readonly uid: string;
  readonly gitopsHeld?: boolean;
  /** A recovery from its archive would have held a restore's marker. */
  readonly sealed?: boolean;
  /** Commits that it had acknowledged, and that such a recovery would have lacked. */
  readonly unrecoverable?: number;
  /** All its volumes would outlive their claims. */
  readonly retained?: boolean;
}

function evidence(world: World, cluster: Stored): Partial<Deed> {
  const { name, namespace, uid } = cluster.metadata;
  const recovered = recover(world.archive(world.writtenPath(cluster)));
  const log = typeof recovered === 'string' ? [] : recovered.log;
  const end = log.at(-1)?.lsn ?? 0;
  const labels = { 'cnpg.io/cluster': name };
  const volumes = world.api
    .list('PersistentVolumeClaim', { namespace, labels })
    .map(({ spec }) => world.api.get('PersistentVolume', spec.volumeName));
  return {
    sealed: log.some(({ marker }) => marker !== undefined && marker !== 'backup'),
    unrecoverable: world.acknowledged.filter(({ by, lsn }) => by === uid && lsn > end).length,
    retained: volumes.every(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Retain'),
  };
}

export function witness(world: World, what: Deed['what'], cluster: Stored): void {
  const { name, uid } = cluster.metadata;
  const facts = what === 'created' ? {} : evidence(world, cluster);
  world.deeds = [...world.deeds, { what, name, uid, gitopsHeld: isHeld(world), ...facts }];
}
