import type { Problem } from '../problem';
import type { Environment } from '../schema/environment';
import type { DeclaredReplica } from './declared';

/** What was read from the files that an environment names. */
export interface SavedWorklist {
  readonly entries: unknown;
}

export function declaredInWorklist(
  _environment: Environment,
  _saved: SavedWorklist | undefined,
  _report: (problem: Problem) => void,
): DeclaredReplica[] {
  return [];
}
