// Two of the kinds that name a Cluster: Database and ScheduledBackup.
import { isSnapshotSchedule, takesSnapshots } from '../../../constructs/postgres/volume-snapshots';
import { parseSchedule, SCHEDULE_FORMS } from '../../../core/cron';
import { KINDS } from '../../../core/manifest';
import { BARMAN_PLUGIN } from '../../../core/names';
import { list, show } from '../../../core/problem';
import type { Fault } from '../../checks/locate';
import { checkEach, repeated, type Rule, warnWhen, when } from '../../checks/rendered';
import * as views from '../../checks/views';
import { localeFaults } from './bootstrap';

function namedTwice(at: string[], items: readonly { name: string }[] = []): Fault[] {
  const twice = repeated(items.map(({ name }) => name));
  return when(twice.length, at, `has ${list(twice)} twice; remove one`);
}

const database: Rule<views.Database> = ({ spec }) => [
  ...when(
    /^(postgres|template[01])$/.test(spec.name),
    'spec.name',
    `${show(spec.name)} belongs to PostgreSQL, so CloudNativePG does not manage it; ` +
      'use another name',
  ),
  ...localeFaults(spec, 'spec'),
  ...(['extensions', 'schemas', 'fdws', 'servers'] as const).flatMap((key) =>
    namedTwice(['spec', key], spec[key]),
  ),
  ...(['fdws', 'servers'] as const).flatMap((key) =>
    (spec[key] ?? []).flatMap(({ name, options, usage }) => [
      ...namedTwice(['spec', key, name, 'options'], options),
      ...namedTwice(['spec', key, name, 'usage'], usage),
    ]),
  ),
  ...(spec.servers ?? []).flatMap(({ name, fdw, ensure }) =>
    when(
      ensure !== 'absent' && !spec.fdws?.some((wrapper) => wrapper.name === fdw),
      ['spec', 'servers', name],
      `needs the wrapper ${show(fdw)}; declare it in "fdws"`,
    ),
  ),
];

const dropsData: Rule<views.Database> = ({ spec }, { plan }) => [
  // Each generation has its own Database objects, and a restore removes those of the last one.
  ...when(
    plan && spec.databaseReclaimPolicy === 'delete',
    'spec.databaseReclaimPolicy',
    `"delete" would drop ${show(spec.name)} when a restore replaces this object; remove it`,
  ),
  ...warnWhen(spec.ensure === 'absent', 'spec.ensure', `drops ${show(spec.name)} with its data`),
];

const schedule: Rule<views.ScheduledBackup> = ({ spec: { schedule: given } }) => {
  const at = 'spec.schedule';
  if (/^@every (\d+(\.\d+)?[hms])+$/.test(given)) return [];
  const meant = parseSchedule(given);
  if (!meant) return when(true, at, `${show(given)} would never run; ${SCHEDULE_FORMS}`);
  if (!/^@[a-z]+$/.test(given) && meant !== given.toLowerCase().trim().split(/\s+/).join(' ')) {
    const fix = `CloudNativePG reads six fields, seconds first, with Sunday as 0; write "${meant}"`;
    return when(true, at, `${show(given)} is passed on as it is, and ${fix}`);
  }
  return warnWhen(
    !/^\d+ (?!\* )/.test(meant),
    at,
    `${show(given)} starts a backup every minute or more often; check the order of its fields`,
  );
};

const method: Rule<views.ScheduledBackup> = ({ spec }, { plan, rendering, object }) => {
  const ours =
    plan ??
    rendering.databases.find(({ history }) =>
      history.some(({ generation }) => generation.cluster === spec.cluster.name),
    );
  // Volume snapshots can go beside the plugin's backups, but never in their place.
  if (!ours || (plan ? isSnapshotSchedule(object) : takesSnapshots(object))) return [];
  return when(
    spec.method !== 'plugin' || spec.pluginConfiguration?.name !== BARMAN_PLUGIN,
    spec.method === 'plugin' ? 'spec.pluginConfiguration' : 'spec.method',
    'would make no backup that can be restored; ' +
      `use method "plugin" with the name "${BARMAN_PLUGIN}"`,
  );
};

export const checkDatabases = checkEach(KINDS.database, views.database, [database, dropsData]);
export const checkSchedules = checkEach(KINDS.scheduledBackup, views.scheduledBackup, [
  schedule,
  method,
]);
