import type { Rendering } from '../charts/plans/rendering';
import { UserError } from '../core/problem';
import { neededBy, substituted } from '../operations/gitops/substitution';
import { carryOutAgreed, type Proposal } from '../operations/repair/repair';
import { applicableRepairs, repairNamed } from '../operations/repair/repairs';
import type { LoadedEnvironment } from '../project/files/load-environment';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { type Format, progress, report } from './output';

async function listRepairs(env: string, loaded: LoadedEnvironment, format: Format): Promise<void> {
  const session = await connect(loaded);
  const stores = (rendering: Rendering): string[] =>
    rendering.databases.flatMap(({ name }) => neededBy(name)(rendering));
  // Few repairs read a store, and one that cannot will say so.
  const { rendering } = await substituted(session.api, loaded, stores).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    progress(error.message);
    return loaded;
  });
  const { repairs, unread } = await applicableRepairs(session, rendering);
  report(format, { version: 1, repairs, unread }, [
    ...repairs.flatMap(({ repair, name = '', steps }) => [
      `keelson repair ${env} ${repair} ${name}`.trim(),
      ...steps.map((step) => `  ${step}`),
    ]),
    ...unread.map(({ kind, why }) => `Could not read ${kind}: ${why}`),
    ...(repairs.length + unread.length === 0 ? ['No repair applies.'] : []),
  ]);
  if (unread.length > 0) process.exitCode = 1;
}

function describe({ evidence, steps, warnings }: Proposal): string[] {
  return [
    'Found:',
    ...evidence.map((line) => `  ${line}`),
    'Plan:',
    ...steps.map((line) => `  ${line}`),
    ...warnings.map((line) => `Warning: ${line}`),
  ];
}

export async function repair(
  env: string,
  wanted: string | undefined,
  name: string | undefined,
  { format, yes, dryRun }: { format: Format; yes?: boolean; dryRun?: boolean },
): Promise<void> {
  const loaded = await loadDatabases(env);
  if (wanted === undefined) return listRepairs(env, loaded, format);
  const chosen = repairNamed(loaded.rendering, wanted, name);
  const session = await connect(loaded);
  const needs = chosen.takes === 'database' && name ? neededBy(name) : () => [];
  const { rendering } = await substituted(session.api, loaded, needs);
  const propose = (): Promise<Proposal> => chosen.propose(session, rendering, name ?? '');

  const proposal = await propose();
  const { evidence, steps, warnings, next } = proposal;
  const result = { version: 1, repair: wanted, name, evidence, steps, warnings, next };
  if (dryRun) {
    const lines = [...describe(proposal), 'This was a dry run. Nothing was changed.'];
    return report(format, { ...result, done: false }, lines);
  }
  progress(describe(proposal).join('\n'));
  await confirm(name ?? wanted, yes);
  await carryOutAgreed(proposal, propose);
  report(format, { ...result, done: true }, [next ? `Done. ${next}` : 'Done.']);
}
