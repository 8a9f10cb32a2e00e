import { UserError } from '../../core/problem';
import { outputOf } from './programs';

function pulumiFault(): string | undefined {
  if (outputOf('pulumi', ['version']) !== undefined) return undefined;
  return 'pulumi does not run; install it from https://www.pulumi.com/docs/install/ (no account needed)';
}

function dockerFault(): string | undefined {
  if (outputOf('docker', ['--version']) === undefined) {
    return 'docker does not run; install it from https://docs.docker.com/get-docker/';
  }
  if (outputOf('docker', ['info']) !== undefined) return undefined;
  return 'the Docker daemon does not answer; start it, and check that "docker info" works for you';
}

function k3dFault(): string | undefined {
  const major = /k3d version v(\d+)/.exec(outputOf('k3d', ['version']) ?? '')?.[1];
  if (Number(major) >= 5) return undefined;
  const fault = major ? `k3d ${major} is too old` : 'k3d does not run';
  return `${fault}; install version 5 or later from https://k3d.io`;
}

/** Reports all that is missing at once. */
export function checkPrerequisites(ownCluster: boolean): void {
  const forCluster = ownCluster ? [dockerFault(), k3dFault()].filter(Boolean) : [];
  const faults = [pulumiFault(), ...forCluster].filter(Boolean);
  if (faults.length === 0) return;
  const lines = ['The demo cannot start:', ...faults.map((fault) => `  ${fault}`)];
  if (forCluster.length > 0) {
    lines.push(
      'A cluster of your own needs neither Docker nor k3d: npm run demo -- --context NAME',
    );
  }
  throw new UserError(lines.join('\n'));
}
