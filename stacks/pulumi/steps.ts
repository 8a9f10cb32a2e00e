import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan } from '../../charts/plans/rendering';
import type { SyncPlan } from '../../charts/plans/replica-plan';
import { expiryOf } from '../../charts/plans/snapshots';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import { KINDS } from '../../core/manifest';
import { UserError } from '../../core/problem';
import { engineOf } from '../../operations/engines/engine-of';
import { snapshotBeforeChange, waitUntilEtcdProtected } from '../../operations/etcd/backups';
import { assessLiveEtcd } from '../../operations/etcd/restore';
import { expiryIsDue, tryToExpire } from '../../operations/replicas/expire-snapshots';
import { openJournal } from '../../operations/journal/journal';
import { awaitingMerge } from '../../operations/journal/suspend-gitops';
import { type ObjectRef, ref } from '../../operations/kubernetes/api';
import { waitUntilProtected } from '../../operations/postgres/backup/readiness';
import { isConverged } from '../../operations/postgres/restore/converge';
import { rollOutToken } from '../../operations/postgres/rollout/driver';
import { provideVolumes, volumesAreDue } from '../../operations/postgres/rollout/file-volumes';
import type { RolloutPlan } from '../../operations/postgres/rollout/plan';
import { noteToken, tokenIsDue } from '../../operations/postgres/rollout/token';
import { backUpBeforeChange } from '../../operations/postgres/upgrade/backup-first';
import { dueUpgrade, markedCluster, removeMark } from '../../operations/postgres/upgrade/upgrade';
import {
  canopyIsDue,
  type CanopyPlan,
  provideCanopySnapshot,
} from '../../operations/replicas/canopy-snapshot';
import { syncIsDue, syncOrFail } from '../../operations/replicas/sync';
import { type AwaitedDeployment, waitUntilAvailable } from '../../operations/runtime/available';
import { retrying } from '../../operations/runtime/wait';
import {
  waitForWebhook,
  webhookIsSilent,
  type WebhookOwner,
} from '../../operations/runtime/webhooks';
import { holdsOldPassword, restartForPassword } from '../../operations/secrets/applications';
import { keepingIsDue, provideKept } from '../../operations/secrets/kept';
import { leftovers, removeLeftovers, type WantedSecrets } from '../../operations/secrets/leftovers';
import type { ConfigReader } from '../../operations/secrets/findings';
import { provideSecrets, secretsAreDue } from '../../operations/secrets/secrets';
import { type Plan, plannedCluster, plannedEtcd } from '../../operations/session/plan';
import type { Session } from '../../operations/session/session';

/** The names are Pulumi resource types, and so a public contract. */
export interface StepInputs {
  Secrets: readonly SecretRequest[];
  KeptSecrets: Plan;
  NewPassword: ObjectRef;
  Leftovers: WantedSecrets;
  Webhook: {
    readonly owner: WebhookOwner;
    readonly namespace: string;
    readonly install?: string;
    readonly environment: string;
  };
  Restore: DatabasePlan;
  Backup: DatabasePlan;
  Ready: DatabasePlan;
  RolloutToken: RolloutPlan;
  Rollout: RolloutPlan;
  EtcdRestore: EtcdPlan;
  EtcdSnapshot: EtcdPlan;
  EtcdReady: EtcdPlan;
  Available: AwaitedDeployment;
  Replicas: SyncPlan;
  CanopySnapshot: CanopyPlan;
}

export type StepName = keyof StepInputs;

/** Runs when its input changes, or when `isDue` says so. It must be safe to repeat. */
export interface Step<Input> {
  run(session: Session, input: Input, config: ConfigReader): Promise<void>;
  /** Only reads, since previews call it. */
  isDue?(session: Session, input: Input, config: ConfigReader): Promise<boolean>;
  /** It runs again once this object was made anew, as after the loss of the cluster. */
  awaits?(input: Input): ObjectRef;
}

async function restore(session: Session, plan: Plan): Promise<void> {
  const engine = engineOf(plan);
  const record = await engine.converge(session, plan);
  if (!record) return;
  // The run must stop here, since the Cluster may not be applied before it is in service.
  const paused = record.state === 'paused' && engine.pauseNotice?.(plan, record);
  if (paused) throw new UserError(paused);
  session.progress(`restore "${record.id}" finished: ${record.outcome}`);
  for (const notice of record.notices ?? []) session.progress(notice);
  const { holds } = (await retrying(session, () => openJournal(session.api, plan))).journal;
  if (holds.length > 0) session.progress(awaitingMerge(plan, holds));
}

export const STEPS: { readonly [Name in StepName]: Step<StepInputs[Name]> } = {
  Secrets: { run: provideSecrets, isDue: secretsAreDue },
  Leftovers: {
    run: removeLeftovers,
    isDue: async (session, wanted) => (await leftovers(session, wanted)).length > 0,
  },
  KeptSecrets: { run: provideKept, isDue: keepingIsDue },
  NewPassword: { run: restartForPassword, isDue: holdsOldPassword },
  Webhook: {
    run: (session, { owner, namespace, environment }) =>
      waitForWebhook(session, owner, namespace, environment),
    isDue: (session, { owner, namespace }) => webhookIsSilent(session, owner, namespace),
  },
  Restore: {
    async run(session, plan) {
      await restore(session, plan);
      await provideVolumes(session, plan);
    },
    isDue: async (session, plan) =>
      !(await isConverged(session, plan)) || volumesAreDue(session, plan),
  },
  Backup: {
    run: backUpBeforeChange,
    isDue: async (session, plan) => (await dueUpgrade(session, plan)) !== undefined,
  },
  Ready: {
    async run(session, plan) {
      // First, since a snapshot that is stuck would hold up a backup.
      await tryToExpire(session, expiryOf(plan));
      await waitUntilProtected(session, plan);
      await removeMark(session, plan);
    },
    awaits: plannedCluster,
    // Withdrawing a failed upgrade restores the last good input, and leaves a hole in the WAL.
    isDue: async (session, plan) =>
      (await markedCluster(session, plan)) !== undefined || expiryIsDue(session, plan),
  },
  RolloutToken: { run: noteToken },
  Rollout: { run: rollOutToken, isDue: tokenIsDue },
  EtcdRestore: {
    run: restore,
    isDue: async (session, plan) => (await assessLiveEtcd(session, plan)).need !== 'nothing',
  },
  EtcdSnapshot: { run: snapshotBeforeChange },
  EtcdReady: { run: waitUntilEtcdProtected, awaits: plannedEtcd },
  Available: {
    run: waitUntilAvailable,
    awaits: ({ name, namespace }) => ref(KINDS.deployment, name, namespace),
  },
  Replicas: { run: syncOrFail, isDue: syncIsDue },
  CanopySnapshot: { run: provideCanopySnapshot, isDue: canopyIsDue },
};
