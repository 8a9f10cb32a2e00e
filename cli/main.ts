// Each command is loaded only when it runs, which keeps `--help` quick.
import { Command } from 'commander';
import { UserError } from '../core/problem';
import { KEELSON_VERSION } from '../core/version';
import { reserveStandardOutput } from './output';
import { addAccessCommands } from './usage/access';
import { addAgent } from './usage/agent';
import { addImport } from './usage/import';
import { examplesHelp, refuseRepeats } from './usage/parts';
import { addProjectCommands } from './usage/project';
import { addReport } from './usage/report';
import { addBackups, addRestore } from './usage/restore';
import { addSync } from './usage/sync';
import { addUndoCommands } from './usage/undo';
import { addUpkeepCommands } from './usage/upkeep';

const EXAMPLES = [
  'synth k3s',
  'diff main',
  'transactions k3s orders --since 2h',
  'restore k3s orders --to 2026-12-24T18:04:00Z',
];

export function program(): Command {
  const keelson = new Command('keelson')
    .description('PostgreSQL and etcd on Kubernetes, from one typed file per environment')
    .version(KEELSON_VERSION)
    .addHelpText('after', examplesHelp(EXAMPLES))
    .addHelpText('after', '\nExit codes: 0 success, 1 error, 2 it ran and the answer is no.');

  addProjectCommands(keelson);
  addAccessCommands(keelson);
  addBackups(keelson);
  addReport(keelson);
  addUndoCommands(keelson);
  addRestore(keelson);
  addUpkeepCommands(keelson);
  addImport(keelson);
  addSync(keelson);
  addAgent(keelson);
  refuseRepeats(keelson);
  return keelson;
}

export async function main(argv: readonly string[], keelson = program()): Promise<void> {
  try {
    await keelson.parseAsync(argv);
  } catch (error) {
    console.error(error instanceof UserError ? error.message : error);
    process.exitCode = 1;
  }
}

const RUN_NO_ENVIRONMENT = ['import', 'agent'];

function failAsUnfinished(): void {
  console.error(
    'the command ended before it had finished; unless another error says why, an environment ' +
      'file or a module that it imports calls process.exit, so remove that call',
  );
  process.exitCode = 1;
}

/** `main` for a process of its own, whose output and exit code no environment file may change. */
export async function runCommand(argv: readonly string[]): Promise<void> {
  const keelson = program().hook('preAction', (_, command) => {
    if (RUN_NO_ENVIRONMENT.includes(command.name())) return;
    reserveStandardOutput();
    process.on('exit', failAsUnfinished);
  });
  await main(argv, keelson);
  const { exitCode } = process;
  process.off('exit', failAsUnfinished);
  if (exitCode) process.on('exit', () => (process.exitCode = exitCode));
}
