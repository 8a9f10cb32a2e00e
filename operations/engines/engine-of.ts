import { etcdEngine } from '../etcd/engine';
import { postgresEngine } from '../postgres/restore/engine';
import type { Engine } from '../restore-common/engine';
import { isEtcd, type Plan } from '../session/plan';

export function engineOf<P extends Plan>(plan: P): Engine<P> {
  return (isEtcd(plan) ? etcdEngine : postgresEngine) as Engine<P>;
}
