// Each command is loaded only when it runs, which keeps `--help` quick.
import { Command } from 'commander';
import { UserError } from '../core/problem';
import { KEELSON_VERSION } from '../core/version';
import { addAgent } from './usage/agent';
import { addBackups } from './usage/backups';
import { addDiff } from './usage/diff';
import { addDoctor } from './usage/doctor';
import { addImport } from './usage/import';
import { addInit } from './usage/init';
import { examplesHelp, refuseRepeats } from './usage/parts';
import { addPsql } from './usage/psql';
import { addRepair } from './usage/repair';
import { addRestore } from './usage/restore';
import { addRollout } from './usage/rollout';
import { addRotate } from './usage/rotate';
import { addSecrets } from './usage/secrets';
import { addStatus } from './usage/status';
import { addSync } from './usage/sync';
import { addSynth } from './usage/synth';

const EXAMPLES = ['synth k3s', 'diff main', 'restore k3s orders --to 2026-12-24T18:04:00Z'];

export function program(): Command {
  const keelson = new Command('keelson')
    .description('PostgreSQL and etcd on Kubernetes, from one typed file per environment')
    .version(KEELSON_VERSION)
    .addHelpText('after', examplesHelp(EXAMPLES))
    .addHelpText('after', '\nExit codes: 0 success, 1 error, 2 it ran and the answer is no.');

  addInit(keelson);
  addSynth(keelson);
  addDiff(keelson);
  addSecrets(keelson);
  addRotate(keelson);
  addPsql(keelson);
  addBackups(keelson);
  addRestore(keelson);
  addStatus(keelson);
  addDoctor(keelson);
  addRollout(keelson);
  addRepair(keelson);
  addImport(keelson);
  addSync(keelson);
  addAgent(keelson);
  refuseRepeats(keelson);
  return keelson;
}

export async function main(argv: readonly string[]): Promise<void> {
  try {
    await program().parseAsync(argv);
  } catch (error) {
    console.error(error instanceof UserError ? error.message : error);
    process.exitCode = 1;
  }
}
