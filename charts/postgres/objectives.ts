// What a database's objectives ask of its other settings.
import { isKind, KINDS } from '../../core/manifest';
import type { Problem } from '../../core/problem';
import { duration } from '../../core/time';
import { ServerParameters } from '../../upstream/cnpg/parameters';
import { SECOND } from '../../upstream/postgres/parameter-values';
import { refuseIf, warnIf } from '../checks/problems';
import type { DatabasePlan, Rendering } from '../plans/rendering';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';

const OPERATORS_TIMEOUT = 300;
const UPLOAD_SECONDS = 10;
const LEAST_RECOVERY_POINT = 30;
const LEAST_RECOVERY_TIME = 60;

/** A commit waits for its segment to be closed, and then for the upload. */
export function archiveTimeout({ objectives, parameters }: Database): Database['parameters'] {
  const point = objectives?.recoveryPoint ?? Infinity;
  const isGiven = Object.keys(parameters).some((key) => key.toLowerCase() === 'archive_timeout');
  const seconds = Math.floor(Math.min(0.8 * point, point - UPLOAD_SECONDS));
  return isGiven || seconds >= OPERATORS_TIMEOUT || point < LEAST_RECOVERY_POINT
    ? {}
    : { archive_timeout: `${seconds}s` };
}

function checkPoint({ name, objects }: DatabasePlan, point: number): Problem[] {
  const path = `databases.${name}.objectives.recoveryPoint`;
  if (point < LEAST_RECOVERY_POINT) {
    const fault = `${duration(point)} cannot be met by an archive, which gets WAL one segment at a time`;
    return [{ path, message: `${fault}; use "${LEAST_RECOVERY_POINT}s" or more` }];
  }
  const parameters = ServerParameters.of(objects.find((object) => isKind(object, KINDS.cluster)));
  const timeout = parameters.amount('archive_timeout') / SECOND;
  const waits =
    timeout === 0 ? 'until its WAL segment is full' : 'that long, and then for the upload';
  return refuseIf(
    timeout === 0 || timeout + UPLOAD_SECONDS > point,
    path,
    `${duration(point)} cannot be met, since archive_timeout is ${parameters.shown('archive_timeout')} ` +
      `and a commit waits ${waits}; remove that parameter, or raise the objective`,
  );
}

function checkDatabase(environment: Environment, plan: DatabasePlan): Problem[] {
  const { backup, drill, objectives = {} } = entryOf(environment.databases, plan.name);
  const { recoveryPoint, recoveryTime } = objectives;
  const path = `databases.${plan.name}.objectives`;
  if (recoveryPoint === undefined && recoveryTime === undefined) return [];
  if (!backup)
    return [{ path, message: 'cannot be met without backups; give it a "backup", or remove them' }];
  return [
    ...(recoveryPoint === undefined ? [] : checkPoint(plan, recoveryPoint)),
    ...refuseIf(
      (recoveryTime ?? Infinity) < LEAST_RECOVERY_TIME,
      `${path}.recoveryTime`,
      `${duration(recoveryTime ?? 0)} is less than even an empty database takes to restore; use "1m" or more`,
    ),
    ...warnIf(
      !drill,
      path,
      `are measured only by "keelson drill ${environment.name} ${plan.name}"; add drill: true`,
    ),
  ];
}

export function checkObjectives({ environment, databases }: Rendering): Problem[] {
  return databases.flatMap((plan) => checkDatabase(environment, plan));
}
