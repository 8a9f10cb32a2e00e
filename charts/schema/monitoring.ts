import * as z from 'zod';
import { ALERT_NAMES } from '../../constructs/monitoring/alerts';
import { RULES } from '../../core/value-rules';
import { flag, inForm, line, section, whole } from '../fields/fields';
import { labels } from '../fields/kubernetes';

const settings = section({
  labels: labels
    .optional()
    .describe('The labels by which your Prometheus selects PodMonitors and rules.'),
  alerts: flag.default(true),
  alertLabels: z
    .record(inForm(RULES.alertLabel), line)
    .optional()
    .describe('Labels to put on every alert, for routing.'),
  exclude: z.array(z.enum(ALERT_NAMES)).default([]).describe('Alerts to leave out.'),
  backupAgeHours: whole(1, 10_000)
    .optional()
    .describe(
      'Alerts when the newest backup is older than this. Default: the longest gap in the ' +
        'backup schedule, plus a quarter.',
    ),
});

export const monitoring = z
  .union([flag, settings])
  .default(false)
  .transform((given) => (given === true ? settings.parse({}) : given || undefined));

export type MonitoringSettings = z.output<typeof settings>;
