import type { RestoreRecord } from '../operations/journal/journal';
import { table } from './output';

export function describeRestores(restores: readonly RestoreRecord[]): string[] {
  if (restores.length === 0) return [];
  const rows = restores.map(({ id, state, step, startedAt, endedAt, request }) => [
    id,
    endedAt ? state : `${state} at ${step}`,
    startedAt,
    request,
  ]);
  return ['', ...table([['RESTORE', 'STATE', 'STARTED', 'REQUEST'], ...rows])];
}
