import * as z from 'zod';
import { parseSchedule, SCHEDULE_FORMS } from '../../core/cron';
import { CHOICES, RULES } from '../../core/value-rules';
import { flag, inForm, inRange, line, scheduleIn, section, whole } from '../fields/fields';
import { resources, size } from '../fields/kubernetes';
import { dnsLabel, objectName } from '../fields/names';

const schedule = scheduleIn(SCHEDULE_FORMS, parseSchedule);

const target = z
  .enum(CHOICES.backupTarget.values)
  .default('primary')
  .describe(
    'The instance that takes the backup. A backup from a standby completes before the WAL ' +
      'that it needs is archived.',
  );

const transfer = {
  encryption: z.enum(CHOICES.encryption.values).optional(),
  parallel: inRange(RULES.parallelUploads).optional(),
};

const snapshotSettings = section({
  className: objectName
    .optional()
    .describe('The VolumeSnapshotClass. Default, on EKS and GKE: one that Keelson adds.'),
  schedule: schedule
    .prefault('0 1 * * *')
    .describe("When to take a snapshot, as a cron schedule on the operator's clock (UTC)."),
  keep: whole(1, 250).default(7).describe('How many snapshots are kept.'),
  standbysAbove: size
    .prefault('10Gi')
    .describe(
      'If the data is larger, a restore that starts from a snapshot makes its standbys from one too.',
    ),
});

const snapshots = z
  .union([flag, snapshotSettings])
  .transform((given) => (given === true ? snapshotSettings.parse({}) : given || undefined))
  .optional()
  .describe('Also takes volume snapshots, from which restores and new standbys start sooner.');

const settings = section({
  store: line,
  schedule: schedule
    .prefault('0 3 * * *')
    .describe("When to take a base backup, as a cron schedule on the operator's clock (UTC)."),
  retention: inForm(RULES.retention)
    .optional()
    .describe('How far back a restore can go. Default: everything is kept.'),
  target,
  schedules: z
    .record(dnsLabel(30), section({ schedule, target, suspend: flag.default(false) }))
    .default({})
    .describe('More backup schedules, each under a name that you choose.'),
  credentialsSecret: objectName
    .optional()
    .describe("A Secret to use instead of the store's `credentialsSecret`."),
  wal: section({
    compression: z.enum(CHOICES.walCompression.values).optional(),
    ...transfer,
  })
    .optional()
    .describe('How WAL is uploaded. Default: gzip at its fastest level, 4 segments at a time.'),
  data: section({
    compression: z.enum(CHOICES.dataCompression.values).optional(),
    ...transfer,
  })
    .optional()
    .describe('How base backups are uploaded. Default: snappy, 2 uploads at a time.'),
  snapshots,
  sidecarResources: resources.optional(),
  beforeChange: flag
    .default(true)
    .describe('`pulumi up` takes a backup before it changes the image, parameters or volumes.'),
});

export const backup = z.union([z.literal(false), settings], {
  error: 'use { store: "…" }, or false to say that losing this database is acceptable',
});
