import * as z from 'zod';
import { flag, section } from '../fields/fields';
import { drillFields, duration, intentFields, replicaFields } from './replica';

const { storage, resources, minimumLifetime } = intentFields;
const { storageClass, placement, checks, timeoutMinutes, overdueAfter, overrides } = replicaFields;

const settings = section({
  ...drillFields,
  checks,
  minimumLifetime: minimumLifetime.describe(
    'After a drill, how long to wait before the next. Default: each new backup is drilled.',
  ),
  storage: storage.describe("The smallest size of the copy's volume. Default: the database's."),
  ...{ storageClass, resources, placement, timeoutMinutes, overdueAfter, overrides },
});

export const drill = z
  .union([flag, settings])
  .transform((given) => (given === true ? settings.parse({}) : given || undefined))
  .optional()
  .describe('Restores each new backup into a temporary Cluster, checks it, and keeps a record.');

export const objectives = section({
  recoveryPoint: duration
    .optional()
    .describe('How many of the last seconds or minutes of commits may be lost with the cluster.'),
  recoveryTime: duration.optional().describe('How long a restore may take.'),
});

/** In seconds. */
export type Objectives = Readonly<z.output<typeof objectives>>;
