import { Command } from 'commander';
import * as path from 'node:path';
import { POSTGRES_PORT } from '../core/names';
import { UserError } from '../core/problem';
import { openSession } from '../operations/connect/open-session';
import { plannedCluster } from '../operations/session/plan';
import { loadEnvironment } from '../project/files/load-environment';
import { writtenArchive } from '../upstream/cnpg/cluster-manifest';
import { showAccidents } from './demo/accidents';
import { ensureK3dCluster, K3D_CLUSTER, K3D_CONTEXT } from './demo/k3d-cluster';
import { LocalStack } from './demo/local-stack';
import { checkPrerequisites } from './demo/prerequisites';
import { announce } from './demo/programs';

/** This file runs from dist/scripts/. */
const CLONE = path.join(__dirname, '..', '..');

interface Options {
  readonly context?: string;
  readonly environment?: string;
  readonly restore: boolean;
}

function showHowToConnect(stack: LocalStack, ownCluster: boolean): void {
  const file = path.relative('', stack.environmentFile);
  const lines = stack.loaded.rendering.databases.flatMap(({ name, namespace, database, owner }) => [
    '',
    `${name} is running. Open a prompt with:`,
    `  npx keelson psql ${file} ${name}`,
    'Pods reach it at ' +
      `postgresql://${owner.username}@${name}.${namespace}.svc:${POSTGRES_PORT}/${database},`,
    `with the password in the Secret ${namespace}/${owner.secret}.`,
  ]);
  lines.push('', `Pulumi's state and passphrase are in ${path.relative('', stack.folder)}.`);
  if (ownCluster) {
    lines.push(
      `To remove the cluster, with its data and backups: k3d cluster delete ${K3D_CLUSTER}`,
    );
  }
  console.log(lines.join('\n'));
}

async function demo({ context, environment, restore }: Options): Promise<void> {
  // npm runs scripts in the clone, and keeps the caller's folder in INIT_CWD.
  const loaded = environment
    ? await loadEnvironment(environment, process.env.INIT_CWD ?? process.cwd())
    : await loadEnvironment('k3d', CLONE);
  const ownCluster = context === undefined;
  checkPrerequisites(ownCluster);

  // Never the file's own context: a demo must not reach a cluster that nobody pointed it at.
  const stack = new LocalStack(CLONE, loaded, context ?? K3D_CONTEXT);
  if (ownCluster) ensureK3dCluster(() => stack.forget());
  const session = await openSession(stack.context, console.error);

  announce(`Deploying ${stack.name} to the context ${stack.context}`);
  const history = stack.history();
  stack.up(history);

  const plan = loaded.rendering.databases.find(
    (candidate) => candidate.history.length === 1 && writtenArchive(plannedCluster(candidate)),
  );
  if (restore && plan && !history) await showAccidents(session, stack, plan);

  showHowToConnect(stack, ownCluster);
}

new Command('npm run demo --')
  .description(
    'Deploys to a k3d cluster with local state, then restores a DROP TABLE and undoes a DELETE. Safe to run again.',
  )
  .option('--context <name>', 'use this kubeconfig context instead of creating a k3d cluster')
  .option('--environment <file>', 'deploy this file instead of stacks/k3d.ts')
  .option('--no-restore', 'only deploy: cause no accident')
  .action(demo)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(error instanceof UserError ? error.message : error);
    process.exitCode = 1;
  });
