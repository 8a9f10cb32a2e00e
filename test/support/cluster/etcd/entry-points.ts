// The environment file with the etcd cluster `coord`, and the ways to run what it asks for.
import type { EtcdPlan } from '../../../../charts/etcd-plan';
import { render } from '../../../../charts/render';
import { snapshotNow } from '../../../../operations/etcd/backups';
import { restartForCompaction } from '../../../../operations/etcd/compaction';
import type { EtcdMembers } from '../../../../operations/etcd/members';
import { abortEtcdRestore, convergeEtcd } from '../../../../operations/etcd/restore';
import { anyPlanOf } from '../../../../operations/plan';
import { type IncidentRequest, planIncident } from '../../../../operations/restore/incident';
import { type Journal, openJournal, parseJournal } from '../../../../operations/restore/journal';
import type { Session } from '../../../../operations/session';
import { createProvider } from '../../../../stacks/pulumi/provider';
import type { StepName } from '../../../../stacks/pulumi/steps';
import { ETCD, withEtcd } from '../../etcd-files';
import type { Stored } from '../api-server';
import { isBump, revisionOf, snapshotStore, valuesOf, writesIn } from './store';
import type { World } from '../postgres/cloudnative-pg';

export interface EtcdFile {
  readonly input: object;
  readonly plan: EtcdPlan;
  readonly incidents: Map<string, EtcdPlan>;
}

/** With `twin`, the file has that cluster too, and it is the one that is meant. */
export function etcdFile(coord: object = {}, twin?: object): EtcdFile {
  const input = withEtcd(twin && { etcd: { twin: { ...ETCD, ...twin } } }, coord);
  const plan = anyPlanOf(render(input), twin ? 'twin' : 'coord') as EtcdPlan;
  return { input, plan, incidents: new Map() };
}

const hashOf = (text: string): number =>
  Buffer.from(text).reduce((hash, byte) => (hash * 31 + byte) >>> 0, 0);

function members({ api }: Session): EtcdMembers {
  return {
    async read(_plan, _cluster, names, revision) {
      const disks: Stored[] = await api.list({ apiVersion: 'simulated/v1', kind: 'Disk' }, {});
      return names.map((member) => {
        const log = disks.find(({ metadata }) => metadata.name === member)?.log ?? '';
        const all = writesIn(log);
        const later = revisionOf(all) - revision;
        if (later < 0) return { member, fault: 'that is a future revision' };
        if (later >= all.length - all.findLastIndex(isBump) && all.some(isBump))
          return { member, fault: 'that revision has been compacted' };
        const writes = all.slice(0, all.length - later);
        return { member, keys: Object.keys(valuesOf(writes)).length, hash: hashOf(writes.join()) };
      });
    },
  };
}

const equipped = (session: Session): Session => ({
  ...session,
  snapshots: (_plan, folder) => snapshotStore(session.api, folder),
  members: members(session),
});

/** What `pulumi up` has the dynamic provider do. */
export const etcdStep =
  ({ plan }: EtcdFile, step: StepName = 'EtcdRestore') =>
  async (session: Session): Promise<void> => {
    const input = JSON.stringify(plan);
    const state = { version: 1, step, subject: plan.name, context: 'simulated', input } as const;
    await createProvider(async () => equipped(session)).create(state);
  };

/** Rendering takes longer than a whole simulated restore, so equal questions are answered once. */
async function planFor(session: Session, file: EtcdFile, request: IncidentRequest) {
  const { journal } = await openJournal(session.api, file.plan);
  const key = JSON.stringify([request, journal.restores.map(({ state, entry }) => [state, entry])]);
  const plan =
    file.incidents.get(key) ??
    planIncident(file.input, file.plan, journal, request, session.clock.now()).plan;
  file.incidents.set(key, plan);
  return plan;
}

/** The path of `keelson restore`, without its questions and its printing. */
export const etcdCommand =
  (file: EtcdFile, request: IncidentRequest = {}) =>
  async (session: Session) =>
    convergeEtcd(equipped(session), await planFor(session, file, request));

export const etcdAbort = (file: EtcdFile) => async (session: Session) =>
  abortEtcdRestore(equipped(session), await planFor(session, file, {}));

/** What `keelson rollout` does. */
export const etcdRollout = (file: EtcdFile) => (session: Session) =>
  restartForCompaction(session, file.plan);

/** What the schedule and `keelson backup` do. */
export const etcdBackup = (file: EtcdFile) => (session: Session) =>
  snapshotNow(equipped(session), file.plan);

export function etcdJournal({ api }: World, name = 'coord'): Journal {
  return parseJournal(api.get('ConfigMap', `${name}-etcd-restores`, 'infra'));
}
