import { UserError } from '../core/problem';
import { type Handover, planHandover } from '../operations/postgres/adopt/handover';
import { applierOf } from '../operations/postgres/adopt/marks';
import { planOf } from '../operations/session/plan';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { ANSWER_IS_NO, print, progress } from './output';

function describe(name: string, { changes, notes, obstacles }: Handover): string {
  return [
    `${name}:${changes.length === 0 ? ' nothing is left to hand over' : ''}`,
    ...changes.map(({ description }) => description),
    ...notes.map((note) => `Note: ${note}`),
    ...obstacles.map((obstacle) => `First: ${obstacle}`),
  ].join('\n  ');
}

export async function handover(
  env: string,
  name: string | undefined,
  { dryRun, yes }: { dryRun?: boolean; yes?: boolean },
): Promise<void> {
  const loaded = await loadDatabases(env);
  const { environment, databases } = loaded.rendering;
  const adopted = (name ? [planOf(loaded.rendering, name)] : databases).flatMap((plan) => {
    const cluster = environment.databases[plan.name]?.adopted?.cluster;
    return cluster ? [{ plan, cluster }] : [];
  });
  if (adopted.length === 0) {
    const subject = name ? `${name} has no` : `no database of ${environment.name} has the`;
    throw new UserError(`${subject} setting "adopted"; "keelson import" writes it`);
  }

  const { api } = await connect(loaded);
  const handovers: Handover[] = [];
  for (const { plan, cluster } of adopted) {
    const planned = await planHandover(api, plan, cluster, applierOf(environment));
    print(describe(plan.name, planned));
    handovers.push(planned);
  }
  if (handovers.some(({ obstacles }) => obstacles.length > 0)) {
    progress('Nothing was changed.');
    process.exitCode = ANSWER_IS_NO;
    return;
  }
  const changes = handovers.flatMap((planned) => planned.changes);
  if (dryRun || changes.length === 0) return;
  await confirm(name ?? environment.name, yes);
  for (const change of changes) await change.make();
  progress('Handed over. Apply the environment next, and only then remove the old source.');
}
