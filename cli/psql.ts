import { UserError } from '../core/problem';
import { openPrompt, type PromptOptions } from '../operations/postgres/psql/prompt';
import { anyPlanOf, isEtcd } from '../operations/session/plan';
import { connect, loadDatabases } from './connect';
import { standardOutput } from './output';

export async function psql(env: string, name: string, options: PromptOptions): Promise<void> {
  const loaded = await loadDatabases(env);
  // It reaches no store, and so needs none of Flux's values.
  const plan = anyPlanOf(loaded.rendering, name);
  const session = await connect(loaded);
  if (isEtcd(plan)) throw new UserError(`${name} is an etcd cluster; name a database`);
  const [input, output, errors] = [process.stdin, standardOutput, process.stderr];
  const terminal = Boolean(input.isTTY && output.isTTY);
  if (terminal) input.setRawMode(true);
  try {
    const succeeded = await openPrompt(session, plan, options, { input, output, errors, terminal });
    if (!succeeded) process.exitCode = 1;
  } finally {
    if (terminal) input.setRawMode(false);
    input.destroy();
  }
}
