import * as z from 'zod';
import { parseFiveFields } from '../../core/cron';
import { parameters, postgres } from './database';
import {
  annotations,
  flag,
  identifier,
  imageName,
  line,
  matching,
  namespace,
  objectName,
  overrides,
  placement,
  refuse,
  resources,
  section,
  size,
  whole,
} from './fields';
import { canopySource, kopiaSource } from './pgro';
import { checks } from './restore';
import { foreignArchive } from './store';

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 } as const;

/** Read as seconds. */
const duration = matching(
  /^(0|\d{1,6}[smhd])$/,
  'use a duration in quotes, such as "90s", "5m", "2h" or "7d"',
).transform((given) => parseInt(given) * (SECONDS[given.at(-1) as keyof typeof SECONDS] ?? 0));

const SCHEDULES = 'use five cron fields such as "0 3 * * *"; a minute of "H" spreads the load';

const refreshSchedule = z.string({ error: SCHEDULES }).transform((given, context) => {
  const spread = /^\s*H\s/.test(given);
  const parsed = parseFiveFields(spread ? given.replace('H', '0') : given);
  if (!parsed) return refuse(context, given, `would never run; ${SCHEDULES}`);
  return spread ? parsed.replace('0', 'H') : parsed;
});

/** What an intent decides. A replica may set any of it for itself. */
const intentFields = {
  resources: resources.optional(),
  storage: size.optional().describe('The least size of the volume, which grows with the backup.'),
  storageMaximum: size.optional().describe('A backup that needs more fails.'),
  readOnly: flag.optional().describe('The user cannot write outside the persistent schemas.'),
  ephemeral: flag.optional().describe('The copy is removed as soon as it is verified.'),
  minimumLifetime: duration.optional().describe('How long newer data waits after a refresh.'),
  grace: duration.optional().describe('How long the old copy outlives a refresh.'),
  persistentSchemas: z
    .array(identifier)
    .optional()
    .describe('Schemas that the user owns, and that move from each copy to the next.'),
  serviceAnnotations: annotations.optional().describe("`{name}` stands for the replica's name."),
  schedule: refreshSchedule.optional().describe('When to look for newer data, in UTC.'),
};

export const intent = section({
  extends: line.optional().describe('A built-in intent. Default: `analytics-dev`.'),
  ...intentFields,
});

export const backupId = matching(
  /^\d{8}T\d{6}$/,
  'use the id of a backup, as the command "backups" lists it, such as "20261224T030000"',
);

const backup = backupId.optional().describe('Exactly this one. Default: the newest, and all WAL.');

const databaseSource = section({
  database: line,
  backup,
  credentialsSecret: objectName
    .optional()
    .describe("For reading, in the replica's namespace. Default: the store's `readOnlySecret`."),
});

/** Nothing tells what a foreign archive holds until it runs. */
export const archiveFacts = {
  postgres: postgres.describe('The version that wrote it.'),
  image: imageName.optional().describe('The one that wrote it: another libc may misorder indexes.'),
  applicationDatabase: identifier.optional().describe('Default: the largest.'),
  size: size.optional().describe('Of the data, for backups that do not record it.'),
};

const archiveSource = section({ archive: foreignArchive, ...archiveFacts, backup });

const source = z.union([databaseSource, archiveSource, kopiaSource, canopySource], {
  error: 'use one of { database }, { archive, postgres }, { kopiaSecret } and { canopy }',
});

/** For one replica, or for all of a worklist. */
export const replicaFields = {
  storageClass: objectName.optional(),
  placement: placement.optional(),
  parameters: parameters.default({}),
  checks,
  discardSchemas: z
    .array(identifier)
    .default([])
    .describe('Consent to lose these schemas, which were persistent and no longer are.'),
  timeoutMinutes: whole(1, 10_080)
    .default(60)
    .describe('For one attempt. Each 100 GiB of backup adds 45.'),
  carryMinutes: whole(1, 10_080).default(60).describe('For moving the persistent schemas.'),
  overdueAfter: duration.optional().describe('Alerts when nothing was verified for so long.'),
  overrides,
};

export const uuid = matching(
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i,
  'use a UUID such as "11111111-1111-1111-1111-111111111111"',
).toLowerCase();

export const replica = section({
  namespace,
  intent: line.describe('`verify`, `analytics-dev`, `analytics-dbt`, or a key of `intents`.'),
  source,
  ...intentFields,
  ...replicaFields,
  reportAs: section({ replicaId: uuid, serverId: uuid, group: uuid, type: line })
    .optional()
    .describe('Its identity in canopy. Default: UUIDs that follow from its name.'),
  protect: flag
    .optional()
    .describe('Keeps it from being deleted. Default: if it has persistent schemas.'),
});

export type Replica = z.output<typeof replica>;
export type IntentSettings = z.output<typeof intent>;
