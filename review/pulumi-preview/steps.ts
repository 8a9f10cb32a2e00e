import { z } from 'zod';
import type { Fields } from '../../core/manifest';
import type { Change } from '../change';
import type { PlannedChange, Verdict } from './plan';

const PURPOSES: Readonly<Record<string, string>> = {
  Secrets: 'create the Secrets that are missing, and renew those that are due',
  KeptSecrets: 'bring back, generate and store the Secrets that are kept under the recovery key',
  NewPassword: 'restart the application, if its password has changed',
  Leftovers: 'delete the copies of keys and passwords that nothing uses any more',
  Webhook: 'wait until the webhook answers',
  Restore: 'check whether a restore is due',
  Backup: 'take a backup first, if the change is a risky one',
  Ready: 'wait until the database is healthy and its backups work',
  RolloutToken: 'note which instances are older than the rollout token',
  Rollout: 'restart the instances that are older than the rollout token, if there are any',
  EtcdRestore: 'check whether a restore is due',
  EtcdSnapshot: 'take a snapshot first, if the change is a risky one',
  EtcdReady: 'wait until the etcd cluster is healthy and its snapshots work',
  Available: 'wait until the pods of the application are available',
  Replicas: 'refresh the replicas that are due',
  CanopySnapshot:
    'tell pgro which snapshot to restore, and stop serving a copy that must not be served',
};

const entry = z.object({
  generation: z.object({ cluster: z.string() }).optional(),
  change: z.object({ mode: z.string() }).optional(),
});
const plan = z.object({ namespace: z.string(), name: z.string(), history: z.array(entry) });

function planOf(state: Fields | undefined): z.infer<typeof plan> | undefined {
  try {
    return plan.parse(JSON.parse(String(state?.input)));
  } catch {
    // Masked as a secret, or written by another release.
    return undefined;
  }
}

/** Why a restore step has work to do. It also runs, and finds none, after any edit to its plan. */
function restoreDue({ before, after }: PlannedChange): string | undefined {
  const [old, next] = [planOf(before), planOf(after)];
  if (!old || !next) return undefined;
  if (next.history.slice(old.history.length).some(({ change }) => change?.mode !== 'upgrade')) {
    return 'The file has a restore that this stack has not applied. Pulumi will run or finish it.';
  }
  if (before?.input !== after?.input) return undefined;
  return 'The cluster does not match the restores in the file. Pulumi will run what is missing.';
}

/** With an unchanged input, it runs only because the token's rollout has not finished. */
function rolloutIsUnfinished({ kind, before, after }: PlannedChange): boolean {
  return kind === 'Rollout' && before?.input !== undefined && before.input === after?.input;
}

/** One line: a step's input is a whole plan, whose changes the objects already show. */
export function judgeStep(planned: PlannedChange, known: readonly Change[]): Verdict | undefined {
  const { kind, name, operation, after } = planned;
  // Deleting a step does nothing.
  if (operation === 'delete') return undefined;
  const object = `Step ${kind} ${name}`;
  if (rolloutIsUnfinished(planned))
    return { object, risk: 'restart', message: 'A rollout is still due. Pulumi will finish it.' };
  const due = kind.endsWith('Restore') && restoreDue(planned);
  if (!due) return { object, risk: 'safe', message: `Pulumi will ${PURPOSES[kind] ?? 'run it'}.` };
  const { namespace, name: own, history = [] } = planOf(after) ?? {};
  const names = [own, ...history.map(({ generation }) => generation?.cluster)];
  const told = known.some(
    ({ risk, object }) =>
      risk === 'restore' && names.some((one) => object.endsWith(` ${namespace}/${one}`)),
  );
  return told ? undefined : { object, risk: 'restore', message: due };
}
