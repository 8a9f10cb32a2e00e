import {
  firstStart,
  type FirstStart,
  startedByCommand,
} from '../operations/first-start/first-start';
import { withdrawUnchecked } from '../operations/first-start/withdraw-unchecked';
import { environmentSecrets, resolvedPlan } from '../operations/secrets/environment';
import { connect, load } from './connect';
import { ANSWER_IS_NO, type Format, report, table } from './output';

export async function secrets(
  env: string,
  { format, replaceLost }: { format: Format; replaceLost?: string[] },
): Promise<void> {
  const loaded = await load(env);
  const { rendering } = loaded;
  const session = await connect(loaded);
  const plans = startedByCommand(rendering);
  for (const plan of plans) await withdrawUnchecked(session, rendering, plan);
  const states = await environmentSecrets(session, loaded, replaceLost);
  const missing = states.filter(({ state }) => state === 'missing').map(({ secret }) => secret);

  const starts: FirstStart[] = [];
  for (const plan of plans) {
    const start = await firstStart(session, rendering, plan, {
      missing,
      resolve: () => resolvedPlan(session, loaded, plan.name),
    });
    if (start) starts.push(start);
  }

  const rows = states.map(({ secret, state, expires = '', note = '' }) => [
    secret,
    state,
    expires.slice(0, 10),
    note,
  ]);
  report(format, { secrets: states, starts }, [
    ...table([['SECRET', 'STATE', 'EXPIRES', 'NOTE'], ...rows]),
    ...starts.flatMap(({ note }) => ['', note]),
  ]);
  if (missing.length > 0 || starts.some(({ state }) => state === 'refused'))
    process.exitCode = ANSWER_IS_NO;
}
