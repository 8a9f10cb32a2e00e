// Which parameters change, and which of the changes are a restart, a harm or ordinary tuning.
import { groupBy } from '../../core/group-by';
import { KINDS, type Manifest } from '../../core/manifest';
import { fieldsAt, formatPath, listAt, pathTo } from '../../core/path';
import { words } from '../../core/words';
import { OPERATOR_PARAMETERS } from '../../upstream/cnpg/defaults';
import {
  MANAGED_LIBRARIES,
  PARAMETERS_PATH,
  ServerParameters,
} from '../../upstream/cnpg/parameters';
import { NEWEST_MAJOR } from '../../upstream/postgres/parameter-catalogue';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { type Edit, inWords } from '../edit';
import { isTuning } from './harmless-parameters';
import type { Transition } from './parameter-conditions';
import { harmOf, harmsOfOtherChanges } from './parameter-harms';

export const PARAMETERS = formatPath(PARAMETERS_PATH);

/** The catalogue has only the modules that come with PostgreSQL. */
const READ_AT_START_BY_EXTENSIONS = words(`
  cron.database_name cron.host cron.log_run cron.log_statement cron.max_running_jobs cron.timezone
  cron.use_background_workers timescaledb.max_background_workers`);

/** The operator sets it by the Cluster's role, so only a live Cluster has it. */
const OF_THE_OPERATOR = 'archive_mode';

const keysOf = (...clusters: (Manifest | undefined)[]): string[] => [
  ...new Set(clusters.flatMap((cluster) => Object.keys(fieldsAt(cluster, PARAMETERS_PATH)))),
];

/** Those that the Cluster or the operator sets, with names and values in one spelling. */
export function parametersOf(cluster: Manifest | undefined): Map<string, string> {
  const parameters = ServerParameters.of(cluster);
  const names = [...Object.keys(OPERATOR_PARAMETERS), ...parameters.given.keys()];
  return new Map(names.map((name) => [name, String(parameters.value(name))]));
}

/** The keys whose text differs, as the operator's webhook compares them. */
export function changedParameters(before?: Manifest, after?: Manifest): string[] {
  const [was, is] = [before, after].map((cluster) => ({
    ...OPERATOR_PARAMETERS,
    ...fieldsAt(cluster, PARAMETERS_PATH),
  }));
  return keysOf(before, after).filter(
    (key) => key !== OF_THE_OPERATOR && String(was?.[key]) !== String(is?.[key]),
  );
}

function hasNewValue(name: string, was: ServerParameters, is: ServerParameters): boolean {
  if (name === OF_THE_OPERATOR) return false;
  // A later major may have another default.
  const dependsOnDefault = was.given.has(name) !== is.given.has(name);
  if (dependsOnDefault && is.version.major > NEWEST_MAJOR) return true;
  return was.text(name) !== is.text(name) && (was.value(name) ?? NaN) !== is.value(name);
}

function preloads(cluster: Manifest | undefined, library: string): boolean {
  return (
    keysOf(cluster).some((key) => key.startsWith(`${library}.`)) ||
    listAt(cluster, 'spec.postgresql.shared_preload_libraries').includes(library)
  );
}

/** By their keys. */
export function parametersThatRestart(before?: Manifest, after?: Manifest): string[] {
  const [was, is] = [ServerParameters.of(before), ServerParameters.of(after)];
  const toggled = MANAGED_LIBRARIES.filter((one) => preloads(before, one) !== preloads(after, one));
  return changedParameters(before, after).filter((key) => {
    if (toggled.some((library) => key.startsWith(`${library}.`))) return true;
    const name = is.nameOf(key);
    const isReadAtStart =
      is.definition(name)?.context === 'postmaster' || READ_AT_START_BY_EXTENSIONS.includes(name);
    return isReadAtStart && hasNewValue(name, was, is);
  });
}

/** Such as `work_mem (4MB to 8MB)`. What the catalogue lacks may be secret, and is only named. */
function described(name: string, was: ServerParameters, is: ServerParameters): string {
  const isKnown = is.definition(name) && was.definition(name) && hasNewValue(name, was, is);
  return isKnown ? `${name} (${was.shown(name)} to ${is.shown(name)})` : name;
}

export function parametersInWords({ before, after }: Edit, keys: readonly string[]): string[] {
  const [was, is] = [ServerParameters.of(before), ServerParameters.of(after)];
  return [...new Set(keys.map((key) => described(is.nameOf(key), was, is)))];
}

function reviewCluster(edit: Edit, after: Manifest): void {
  const { before, title } = edit;
  const is = ServerParameters.of(after);
  const was = before ? ServerParameters.of(before) : new ServerParameters({}, is.version);
  const transition: Transition = { was, is, before, after, title };
  const keys = groupBy(keysOf(before, after), (key) => is.nameOf(key));
  const take = (name: string): FieldChange[] =>
    edit.take(...(keys.get(name) ?? []).map((key) => pathTo(PARAMETERS, key)));
  const reportSafe = (names: string[], say: (names: string[]) => string): void => {
    const taken = names.map((name) => ({ name, fields: take(name) }));
    const shown = taken.filter(({ fields }) => fields.length > 0);
    if (shown.length === 0) return;
    const message = say(shown.map(({ name }) => name));
    edit.report(
      { risk: 'safe', message },
      shown.flatMap(({ fields }) => fields),
    );
  };

  const names = [...keys.keys()];
  const changed = names.filter((name) => hasNewValue(name, was, is));
  for (const name of changed) {
    const harm = harmOf(name, transition);
    if (harm) edit.report(harm, take(name));
  }
  for (const harm of harmsOfOtherChanges(transition)) edit.report(harm);
  if (!before || edit.unexplained.length === 0) return;

  reportSafe(
    changed.filter((name) => isTuning(name, transition)),
    (tuned) =>
      `PostgreSQL reloads ${inWords(tuned.map((name) => described(name, was, is)))} without a restart.`,
  );
  reportSafe(
    changed.filter((name) => was.definition(name) && !is.definition(name) && !is.given.has(name)),
    (gone) => `PostgreSQL ${is.version.major} no longer has ${inWords(gone)}.`,
  );
  reportSafe(
    names.filter((name) => !hasNewValue(name, was, is)),
    (same) => `PostgreSQL reloads ${inWords(same)}, and finds the value that it had.`,
  );
}

/**
 * Runs once restarts have taken their fields. It goes by the objects and not by the fields that
 * are left, so that a harm is reported beside a restart or a restore.
 */
export function reviewParameters(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster)) {
    if (edit.after) reviewCluster(edit, edit.after);
  }
}
