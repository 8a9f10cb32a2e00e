import { environmentSecrets } from '../operations/secrets/environment';
import { connect, load } from './connect';
import { ANSWER_IS_NO, type Format, report, table } from './output';

export async function secrets(
  env: string,
  { format, replaceLost }: { format: Format; replaceLost?: string[] },
): Promise<void> {
  const loaded = await load(env);
  const states = await environmentSecrets(await connect(loaded), loaded, replaceLost);
  const rows = states.map(({ secret, state, expires = '', note = '' }) => [
    secret,
    state,
    expires.slice(0, 10),
    note,
  ]);
  report(format, { secrets: states }, table([['SECRET', 'STATE', 'EXPIRES', 'NOTE'], ...rows]));
  if (states.some(({ state }) => state === 'missing')) process.exitCode = ANSWER_IS_NO;
}
