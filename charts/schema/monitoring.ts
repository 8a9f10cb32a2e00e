import * as z from 'zod';
import { ALERT_NAMES } from '../../constructs/monitoring/alerts';
import { flag, labels, line, matching, section, whole } from './fields';

const settings = section({
  labels: labels.optional().describe('By which your Prometheus selects monitors and rules.'),
  alerts: flag.default(true),
  alertLabels: z
    .record(matching(/^[A-Za-z_]\w*$/, 'use a Prometheus label name, such as "team"'), line)
    .optional()
    .describe('On every alert, for routing.'),
  exclude: z.array(z.enum(ALERT_NAMES)).default([]).describe('Alerts to leave out.'),
  backupAgeHours: whole(1, 10_000)
    .optional()
    .describe("When a backup is too old. Default: the schedule's longest gap and a quarter."),
});

export const monitoring = z
  .union([flag, settings])
  .default(false)
  .transform((given) => (given === true ? settings.parse({}) : given || undefined));

export type MonitoringSettings = z.output<typeof settings>;
