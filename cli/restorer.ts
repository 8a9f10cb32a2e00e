import type { RestoreRecord } from '../operations/journal/journal';
import type { Incident, IncidentRequest } from '../operations/recovery/command-line-restore';
import type { Plan } from '../operations/session/plan';
import type { Session } from '../operations/session/session';
import { table } from './output';
import type { RestoreOptions } from './restore-request';

export interface Foresight {
  readonly due?: {
    readonly words: string;
    readonly resuming?: RestoreRecord;
    readonly check: () => Promise<string>;
  };
  /** The Clusters that would be deleted. */
  readonly adopting?: boolean;
  readonly retiring: readonly string[];
}

/** What `keelson restore` does differently for PostgreSQL and for etcd. */
export interface Restorer<P extends Plan> {
  request(session: Session, plan: P, options: RestoreOptions): Promise<IncidentRequest>;
  foresee(session: Session, incident: Incident<P>): Promise<Foresight>;
  run(
    session: Session,
    incident: Incident<P>,
    options: RestoreOptions,
  ): Promise<RestoreRecord | undefined>;
  abort(session: Session, plan: P): Promise<RestoreRecord>;
  /** Whether a Cluster or EtcdCluster is in service. */
  isServed(session: Session, plan: P): Promise<boolean>;
}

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
