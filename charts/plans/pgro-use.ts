import type { Environment } from '../schema/environment';
import { type DeclaredReplica, runsOnPgro } from './declared-replica';

export function pgroOwnsWorklist({ worklist }: Environment): boolean {
  return worklist?.owner === 'pgro';
}

export function hasCanopySource({ source }: DeclaredReplica): boolean {
  return 'canopy' in source;
}

/** A canopy source needs the connection too: its Jobs get their credentials through pgro. */
export function connectsToCanopy(
  environment: Environment,
  replicas: readonly DeclaredReplica[],
): boolean {
  return pgroOwnsWorklist(environment) || replicas.some(hasCanopySource);
}

export function installsPgro(
  environment: Environment,
  replicas: readonly DeclaredReplica[],
): boolean {
  const needed = pgroOwnsWorklist(environment) || replicas.some(runsOnPgro);
  return needed && !environment.replicaOperator.external;
}
