import { ETCD_REPOSITORY } from '../../constructs/operators/etcd-operator';
import type { Environment } from '../schema/environment';
import { replaceImage } from '../units/images';

/** A check refuses a file that needs it and names none. */
export function commandImageOf(environment: Environment): string {
  return replaceImage(environment, environment.commandImage ?? 'keelson');
}

export function etcdImageOf(environment: Environment, version: string): string {
  return replaceImage(environment, `${ETCD_REPOSITORY}:v${version}`);
}

/** The operator has one repository for all members, and adds the tag itself. */
export function etcdRepositoryOf(environment: Environment): string {
  const [first = ''] = Object.keys(environment.etcd).sort();
  const version = environment.etcd[first]?.version ?? '';
  return etcdImageOf(environment, version).replace(/[:@][^/]*$/, '');
}
