import * as path from 'node:path';
import { POSTGRES_PORT } from '../../core/names';
import { K3D_CLUSTER } from './k3d-cluster';
import type { LocalStack } from './local-stack';

export function showHowToConnect(stack: LocalStack, ownCluster: boolean): void {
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
