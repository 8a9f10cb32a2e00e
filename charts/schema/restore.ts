import * as z from 'zod';
import { RULES } from '../../core/value-rules';
import { formatLsn, parseLsn } from '../../upstream/postgres/wal';
import {
  flag,
  inForm,
  inRange,
  line,
  matching,
  refuse,
  section,
  text,
  time,
  whole,
} from '../fields/fields';
import { identifier, objectName } from '../fields/names';
import { backupId } from '../fields/postgres';
import { foreignArchive } from './store';

export type Target =
  | 'latest'
  | { readonly time: string }
  | { readonly backup: string }
  | { readonly lsn: string }
  | { readonly before: string }
  | { readonly name: string; readonly backup: string };

const TARGETS = 'use "latest", { time }, { before }, { backup }, { lsn } or { name, backup }';

const point = section({
  time: time.optional().describe('A time with its time zone. Commits up to this moment are kept.'),
  backup: backupId
    .optional()
    .describe(
      'The id of a backup. With no other target, the restore stops at the end of this backup.',
    ),
  lsn: inForm(RULES.lsn).optional(),
  before: inForm(RULES.lsn)
    .optional()
    .describe(
      'The id of a transaction, from `keelson transactions`. It and every later commit are left out.',
    ),
  name: identifier
    .optional()
    .describe(
      'A restore point made by `keelson mark` or `pg_create_restore_point`. Also give a `backup` that was taken ' +
        'before it.',
    ),
});

const target = z
  .union([z.literal('latest'), point], { error: TARGETS })
  .transform((given, context): Target => {
    if (given === 'latest') return given;
    const { time, backup, lsn, before, name } = given;
    const keys = Object.entries(given).flatMap(([key, value]) => (value ? [key] : []));
    if (keys.length === 2 && name && backup) return { name, backup };
    if (keys.length === 1 && time) return { time };
    if (keys.length === 1 && backup) return { backup };
    if (keys.length === 1 && lsn) return { lsn: lsn.toUpperCase() };
    if (keys.length === 1 && before) return { before: formatLsn(parseLsn(before)) };
    return refuse(context, given, `{ ${keys.join(', ')} } is not one target; ${TARGETS}`);
  })
  .meta({ id: 'target' });

const check = section({ sql: text, database: identifier.optional() });
export type SqlCheck = Readonly<z.output<typeof check>>;

export const checks = z
  .array(z.union([text, check]).transform((sql) => (typeof sql === 'string' ? { sql } : sql)))
  .default([])
  .describe(
    'SQL queries to run on the restored data before it is used. Each must return a single ' +
      '`true`.',
  );

export const id = matching(
  // CloudNativePG names a budget `<cluster>-primary` and pods `<cluster>-<number>`.
  /^(?!primary$|\d+$)[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$/,
  'use up to 40 lower-case letters, digits and dashes, other than "primary" or a bare number',
).describe('A name for this entry. Never change it once the entry has run.');

const timeoutMinutes = inRange(RULES.timeoutMinutes)
  .optional()
  .describe(
    'How long one step, such as the recovery, may take. Default: as long as it makes progress.',
  );

const acceptArchiveEnd = z
  .union([
    z.literal(true),
    matching(/^[0-9A-F]{24}$/, 'use the WAL segment that the refusal named'),
  ])
  .optional()
  .describe(
    'If the old database is gone, the last WAL segment in its archive. You accept losing the ' +
      'commits after it.',
  );

const acceptLoss = z
  .array(text)
  .optional()
  .describe(
    'The replication slots, subscriptions and unlogged tables that you accept losing. ' +
      'Keelson names them when it refuses the restore.',
  );

const from = line
  .optional()
  .describe(
    'An earlier archive to restore from. Give its name, or the id of the entry that began it.',
  );

const physicalChecks = z
  .enum(['before', 'after'])
  .optional()
  .describe('Whether every table and index is read before clients move, or after. Default: after.');

const snapshots = flag
  .optional()
  .describe('With `false`, the recovery starts from a base backup even if a volume snapshot fits.');

const recovery = section({
  id,
  mode: z.enum(['switch', 'in-place']).default('switch'),
  to: target,
  from,
  checks,
  physicalChecks,
  snapshots,
  rehearse: flag
    .default(true)
    .describe('Before a restore in place, tries the recovery in a temporary Cluster.'),
  pause: flag
    .default(false)
    .describe('Pauses the restore so that you can query the data before any client does.'),
  acceptArchiveEnd,
  acceptLoss,
  timeoutMinutes,
});

const goingBack = section({
  id,
  backTo: line.describe('The name of a Cluster that a switch left hibernated.'),
  acceptLoss,
  timeoutMinutes,
});

const upgrade = section({
  id,
  upgradeTo: whole(10, 99).describe(
    'The major version to upgrade to. Set `postgres` to the same major version.',
  ),
});

export const restoreEntry = z.union([recovery, goingBack, upgrade]);
export type RestoreEntry = z.output<typeof restoreEntry>;

export const copyOf = section({
  database: line.optional().describe('The source, as a key of `databases`.'),
  archive: foreignArchive
    .optional()
    .describe('The source, if it is an archive that no database of this environment writes.'),
  to: target.default('latest'),
  from,
  id: id
    .default('copy')
    .describe('If the Cluster was deleted, change this id to copy the source again.'),
  credentialsSecret: objectName
    .optional()
    .describe(
      "A Secret that can read the source's archive. Default: the store's `readOnlySecret`.",
    ),
  keepCredentials: flag
    .optional()
    .describe(
      "Keeps the source's user mappings, and the passwords of roles that are not in `roles`.",
    ),
  checks,
  physicalChecks,
  snapshots,
  acceptArchiveEnd,
  timeoutMinutes,
}).refine(
  ({ database, archive }) => (database === undefined) !== (archive === undefined),
  'needs exactly one source; give "database" or "archive"',
);
