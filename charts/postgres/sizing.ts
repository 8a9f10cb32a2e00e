import { valueAt } from '../../core/path';
import { plural } from '../../core/problem';
import { ServerParameters } from '../../upstream/cnpg/parameters';
import type { Resources } from '../../upstream/kubernetes/pod-settings';
import { type Database, postgresMajor } from '../schema/database';

export interface Sizing extends Pick<Database, 'instances' | 'synchronous'> {
  readonly resources: Resources;
}

function defaultResources(database: Database): Resources {
  const parameters = new ServerParameters(database.parameters, { major: postgresMajor(database) });
  const buffers = parameters.amount('shared_buffers') || 0;
  const mebibytes = Math.max(512, Math.ceil((2 * buffers) / 2 ** 20));
  return { requests: { cpu: '100m', memory: `${mebibytes}Mi` } };
}

/** The operator refuses `synchronous` beside `maxSyncReplicas`. */
function hasOlderForm({ overrides = {} }: Database): boolean {
  return Object.values(overrides).some((fields) => valueAt(fields, ['spec', 'maxSyncReplicas']));
}

/** Caps the instances to the eligible nodes, and synchronous replicas to one fewer. */
export function sizing(database: Database, warn: (key: string, message: string) => void): Sizing {
  const resources = database.resources ?? defaultResources(database);
  const synchronous = database.synchronous ?? (hasOlderForm(database) ? false : undefined);
  const nodes = new Set(database.placement?.nodes).size;
  const instances = nodes === 0 ? database.instances : Math.min(database.instances, nodes);
  const sized = { resources, instances, synchronous };
  if (instances === database.instances) return sized;
  const reason = `since placement.nodes lists ${plural(nodes, 'eligible node')}`;
  warn('instances', `${database.instances} is capped to ${nodes}, ${reason}`);
  if (typeof synchronous !== 'object' || synchronous.number < nodes) return sized;

  const number = nodes - 1;
  const effect = number === 0 ? '; a commit is then on one node only' : '';
  warn('synchronous.number', `${synchronous.number} is capped to ${number}, ${reason}${effect}`);
  return { ...sized, synchronous: number > 0 ? { ...synchronous, number } : undefined };
}
