// Subscriptions, slots, unlogged tables and logins, as far as a restore can tell.
import type { PodRef } from '../../../../operations/kubernetes/api';
import type { Catalogs, SubscriptionRef } from '../../../../operations/session/catalogs';
import type { Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';
import { insertPosition, lsnNumber, lsnText, type Server } from './server';

const WORKERS = 'max_logical_replication_workers';

export const configuredWorkers = ({ spec }: Stored): number =>
  Number(spec.postgresql?.parameters?.[WORKERS] ?? 4);

/** A publisher sends each row once, to whichever server asks. Consumers keep up with a primary. */
export function replicate(k8s: FakeCluster, cluster: Stored, server: Server): void {
  if (server.process !== 'primary') return;
  const serves = cluster.spec.inheritedMetadata?.labels?.['keelson.dev/serving'] === 'true';
  const fenced = cluster.metadata.annotations?.['cnpg.io/fencedInstances'];
  const subscribes = server.workers !== 0 && server.subscriptions?.some(({ enabled }) => enabled);
  if (subscribes && !serves && !fenced) k8s.recorder.violate('a Cluster out of service subscribes');
  const confirmed = lsnText(insertPosition(server));
  server.slots &&= server.slots.map((slot) =>
    serves && !slot.name.includes('idle') ? { ...slot, confirmed } : slot,
  );
}

export function catalogs(call: Caller, running: (pod: PodRef) => Server): Catalogs {
  const on = <T>(verb: string, pod: PodRef, writes: boolean, effect: (server: Server) => T) =>
    call(`${verb} ${pod.name}`, writes, () => effect(running(pod)));
  const enable = (server: Server, enabled: boolean, which?: readonly SubscriptionRef[]): void => {
    server.subscriptions &&= server.subscriptions.map((item) =>
      (which?.some(({ name }) => name === item.name) ?? true) ? { ...item, enabled } : item,
    );
  };
  return {
    subscriptions: (pod) => on('subscriptions', pod, false, (s) => [...(s.subscriptions ?? [])]),
    setEnabled: (pod, which, enabled) =>
      on(enabled ? 'enable' : 'disable', pod, true, (server) => enable(server, enabled, which)),
    reloadSql: (pod) => on('reloadSql', pod, false, () => ['RELOAD feed']),
    slots: (pod) => on('slots', pod, false, ({ slots = [] }) => [...slots]),
    copySlot: (_primary, standby, slot) =>
      on('copySlot', standby, true, (server) => {
        const { slots = [] } = server;
        const copy = slots.find(({ name }) => name === slot.name);
        const start = copy ? lsnNumber(copy.confirmed!) : insertPosition(server);
        const confirmed = lsnText(Math.max(start, lsnNumber(slot.confirmed!)));
        server.slots = [...slots.filter((other) => other !== copy), { ...slot, confirmed }];
      }),
    setFailover: (pod) => on('setFailover', pod, true, () => undefined),
    dropSlots: (pod, names) =>
      on('dropSlots', pod, true, (server) => {
        server.slots &&= server.slots.filter(({ name }) => !names.includes(name));
      }),
    unloggedTables: (pod) => on('unloggedTables', pod, false, (s) => [...(s.unlogged ?? [])]),
    logins: (pod) => on('logins', pod, false, ({ passwords }) => JSON.stringify(passwords)),
    setLogins: (pod, logins, except) =>
      on('setLogins', pod, true, (server) => {
        const given = JSON.parse(logins);
        const changed = Object.keys(server.passwords).filter(
          (role) => !except.includes(role) && server.passwords[role] !== given[role],
        );
        const passwords = Object.fromEntries(changed.map((role) => [role, given[role]]));
        server.passwords = { ...server.passwords, ...passwords };
        return changed;
      }),
    detach: (pod) =>
      on('detach', pod, true, (server) => {
        server.subscriptions = [];
      }),
    removeCredentials: (pod, except) =>
      on('removeCredentials', pod, true, (server) => {
        const kept = Object.entries(server.passwords).filter(([role]) => except.includes(role));
        server.passwords = Object.fromEntries(kept);
      }),
  };
}
