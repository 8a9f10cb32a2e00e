import { UserError } from '../../core/problem';
import { announce, outputOf, runShown } from './programs';

export const K3D_CLUSTER = 'keelson';
export const K3D_CONTEXT = `k3d-${K3D_CLUSTER}`;

// Nodes reach it as keelson-registry:5000, and the host as localhost:5000.
const REGISTRY = 'keelson-registry:127.0.0.1:5000';
// k3d's default is fixed when k3d is built, and can be too old for the admission policies.
const K3S_IMAGE = 'rancher/k3s:v1.34.1-k3s1';
const KEEP_CURRENT_CONTEXT = '--kubeconfig-switch-context=false';

function clusterExists(): boolean {
  const table = outputOf('k3d', ['cluster', 'list', '--no-headers']);
  if (table === undefined) throw new UserError('"k3d cluster list" failed; run it to see why');
  return table.split('\n').some((row) => row.split(/\s/)[0] === K3D_CLUSTER);
}

/** Leaves the cluster running and in the kubeconfig. */
export function ensureK3dCluster(beforeCreating: () => void): void {
  if (clusterExists()) {
    announce(`Using the k3d cluster ${K3D_CLUSTER}`);
    const fix = `to start over, and lose its data, run "k3d cluster delete ${K3D_CLUSTER}"`;
    runShown('k3d', ['cluster', 'start', K3D_CLUSTER], fix);
    const flags = ['--kubeconfig-merge-default', KEEP_CURRENT_CONTEXT];
    runShown('k3d', ['kubeconfig', 'merge', K3D_CLUSTER, ...flags], 'check KUBECONFIG');
    return;
  }
  announce(`Creating the k3d cluster ${K3D_CLUSTER}`);
  beforeCreating();
  runShown(
    'k3d',
    [
      'cluster',
      'create',
      K3D_CLUSTER,
      '--image',
      K3S_IMAGE,
      '--registry-create',
      REGISTRY,
      KEEP_CURRENT_CONTEXT,
    ],
    'its registry needs port 5000, which AirPlay Receiver holds on macOS',
  );
}
