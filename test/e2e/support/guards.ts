import { eventually, kubectl, tryKubectl } from './cluster';

/** What a deletion guard says to `kubectl delete`, or nothing. */
export async function guardRefusal(...args: string[]): Promise<string> {
  const { stderr } = await tryKubectl(['delete', ...args, '--wait=false']);
  return stderr.includes('ValidatingAdmissionPolicy') ? stderr : '';
}

/** Deletes the guards of all that these namespaces hold, as only a test's clean-up should. */
export async function removeGuards(...namespaces: string[]): Promise<void> {
  const kinds = 'validatingadmissionpolicybinding,validatingadmissionpolicy';
  await kubectl(['delete', kinds, '-l', `keelson.dev/guards in (${namespaces.join(',')})`]);
  await eventually(
    'the API server has forgotten them',
    async () => !(await guardRefusal('namespace', ...namespaces, '--dry-run=server')),
  );
}

/** The line of `acceptLoss` that a refusal prints. */
export function consentIn(refusal: string): string {
  const [, line] = /acceptLoss: \["([^"]+)"\]/.exec(refusal) ?? [];
  if (!line) throw new Error(`no consent is named in: ${refusal}`);
  return line;
}
