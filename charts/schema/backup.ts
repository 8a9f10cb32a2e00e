import * as z from 'zod';
import { RULES } from '../../core/value-rules';
import {
  dnsLabel,
  flag,
  inForm,
  inRange,
  line,
  objectName,
  resources,
  schedule,
  section,
} from './fields';

const target = z
  .enum(['primary', 'prefer-standby'])
  .default('primary')
  .describe("A standby's backup completes before its WAL is archived.");

const transfer = {
  encryption: z.enum(['AES256', 'aws:kms']).optional(),
  parallel: inRange(RULES.parallelUploads).optional(),
};

const settings = section({
  store: line,
  schedule: schedule.prefault('0 3 * * *').describe("Cron, on the operator's clock (UTC)."),
  retention: inForm(RULES.retention)
    .optional()
    .describe('How far back a restore can go. Default: everything is kept.'),
  target,
  schedules: z
    .record(dnsLabel(30), section({ schedule, target, suspend: flag.default(false) }))
    .default({})
    .describe('Further schedules.'),
  credentialsSecret: objectName.optional().describe("Instead of the store's."),
  wal: section({
    compression: z.enum(['none', 'gzip', 'bzip2', 'lz4', 'snappy', 'xz', 'zstd']).optional(),
    ...transfer,
  })
    .optional()
    .describe('Default: gzip, 4 segments at a time.'),
  data: section({
    compression: z.enum(['none', 'gzip', 'bzip2', 'lz4', 'snappy']).optional(),
    ...transfer,
  })
    .optional()
    .describe('Default: gzip, 2 uploads at a time.'),
  sidecarResources: resources.optional(),
  beforeChange: flag
    .default(true)
    .describe('`pulumi up` takes a backup before it changes the image, parameters or volumes.'),
});

export const backup = z.union([z.literal(false), settings], {
  error: 'use { store: "…" }, or false to say that losing this database is acceptable',
});
