import * as z from 'zod';
import { parseFiveFields } from '../../core/cron';
import { flag, line, matching, scheduleIn, section, whole } from '../fields/fields';
import { annotations, overrides, placement, resources, size } from '../fields/kubernetes';
import { identifier, imageName, namespace, objectName } from '../fields/names';
import { backupId, parameters, postgres } from '../fields/postgres';
import { canopySource, kopiaSource } from './pgro';
import { checks } from './restore';
import { foreignArchive } from './store';

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 } as const;

/** Read as seconds. */
export const duration = matching(
  /^(0|\d{1,6}[smhd])$/,
  'use a duration in quotes, such as "90s", "5m", "2h" or "7d"',
).transform((given) => parseInt(given) * (SECONDS[given.at(-1) as keyof typeof SECONDS] ?? 0));

const SCHEDULES = 'use five cron fields such as "0 3 * * *"; a minute of "H" spreads the load';

const refreshSchedule = scheduleIn(SCHEDULES, (given) =>
  /^\s*H\s/.test(given)
    ? parseFiveFields(given.replace('H', '0'))?.replace('0', 'H')
    : parseFiveFields(given),
);

/** What an intent decides. A replica may set any of it for itself. */
export const intentFields = {
  resources: resources.optional(),
  storage: size
    .optional()
    .describe('The smallest size of the volume. A larger backup gets a larger volume.'),
  storageMaximum: size
    .optional()
    .describe('The largest size of the volume. The restore fails if the backup needs more.'),
  readOnly: flag
    .optional()
    .describe("The replica's user can write only to the persistent schemas."),
  ephemeral: flag.optional().describe('The copy is removed as soon as it is verified.'),
  minimumLifetime: duration
    .optional()
    .describe('After a refresh, how long to wait before restoring newer data.'),
  grace: duration.optional().describe('After a refresh, how long the old copy keeps running.'),
  persistentSchemas: z
    .array(identifier)
    .optional()
    .describe(
      "Schemas that the replica's user owns. Each refresh copies them from the old copy to the " +
        'new one.',
    ),
  serviceAnnotations: annotations
    .optional()
    .describe("Annotations for the replica's Service. `{name}` stands for the replica's name."),
  schedule: refreshSchedule.optional().describe('When to look for newer data, in UTC.'),
};

export const intent = section({
  extends: line.optional().describe('The built-in intent to start from. Default: `analytics-dev`.'),
  ...intentFields,
});

const backup = backupId
  .optional()
  .describe('Restores exactly this backup. Default: the newest backup, and all WAL after it.');

const databaseSource = section({
  database: line,
  backup,
  credentialsSecret: objectName
    .optional()
    .describe(
      "A Secret in the replica's namespace that can read the archive. Default: the store's " +
        '`readOnlySecret`.',
    ),
});

/** What a foreign archive holds is unknown until it is restored. */
export const archiveFacts = {
  postgres: postgres.describe('The PostgreSQL version that wrote the archive.'),
  image: imageName
    .optional()
    .describe(
      'The image that wrote the archive. An image with another libc may sort text differently, ' +
        'which breaks indexes.',
    ),
  applicationDatabase: identifier
    .optional()
    .describe("The name of the application's database. Default: the largest database."),
  size: size.optional().describe('The size of the data, for backups that do not record it.'),
};

const archiveSource = section({ archive: foreignArchive, ...archiveFacts, backup });

const source = z.union([databaseSource, archiveSource, kopiaSource, canopySource], {
  error: 'use one of { database }, { archive, postgres }, { kopiaSecret } and { canopy }',
});

export const drillFields = {
  physicalChecks: flag
    .optional()
    .describe(
      'Checks the tables, indexes, page checksums and collations of each copy, and for a drill ' +
        'the WAL too. Default: true for a drill.',
    ),
  window: duration
    .optional()
    .describe(
      'How far back drills check WAL and older backups. Default: `backup.retention`, or 7d for a foreign archive.',
    ),
};

/** For one replica, or for all of a worklist. */
export const replicaFields = {
  storageClass: objectName.optional(),
  placement: placement.optional(),
  parameters: parameters.default({}),
  checks,
  ...drillFields,
  discardSchemas: z
    .array(identifier)
    .default([])
    .describe('Schemas that you took out of `persistentSchemas` and accept losing.'),
  timeoutMinutes: whole(1, 10_080)
    .optional()
    .describe(
      'How long one attempt to restore may take. Each 100 GiB of backup adds 45 minutes. Default: as long as it makes progress.',
    ),
  carryMinutes: whole(1, 10_080)
    .default(60)
    .describe('How long copying the persistent schemas may take.'),
  overdueAfter: duration
    .optional()
    .describe('Alerts when no copy has been verified for this long.'),
  overrides,
};

export const uuid = matching(
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i,
  'use a UUID such as "11111111-1111-1111-1111-111111111111"',
).toLowerCase();

export const replica = section({
  namespace,
  intent: line.describe(
    '`verify`, `analytics`, `analytics-dev`, `analytics-dbt`, or a key of `intents`.',
  ),
  source,
  ...intentFields,
  ...replicaFields,
  reportAs: section({ replicaId: uuid, serverId: uuid, group: uuid, type: line })
    .optional()
    .describe(
      "The ids that reports to canopy use. Default: UUIDs derived from the replica's name.",
    ),
  protect: flag
    .optional()
    .describe(
      'Makes Kubernetes refuse to delete the replica. Default: true if it has persistent ' +
        'schemas.',
    ),
});

export type Replica = z.output<typeof replica>;
export type IntentSettings = z.output<typeof intent>;
