import * as z from 'zod';
import { FIVE_FIELD_FORMS, parseFiveFields } from '../../core/cron';
import { isHttpUrl, RULES } from '../../core/value-rules';
import { flag, inRange, scheduleIn, section } from '../fields/fields';
import { overrides, podFields } from '../fields/kubernetes';
import { dnsLabel, namespace, objectName } from '../fields/names';

const URLS = 'use an http or https URL without a password, such as "https://canopy.example.org"';

export const httpUrl = z
  .string({ error: URLS })
  .refine(isHttpUrl, { error: `is no such URL; ${URLS}`, params: { secret: true } });

const endpointFields = {
  url: httpUrl,
  secret: objectName
    .optional()
    .describe(
      'A Secret in `sync.namespace`, with any of the keys `authorization`, `tls.crt`, ' +
        '`tls.key` and `ca.crt`.',
    ),
};

export const canopy = section({
  ...endpointFields,
  report: flag.default(false).describe('Sends each verification report to canopy.'),
});

export const sync = section({
  namespace: namespace
    .default('keelson-sync')
    .describe(
      "The namespace of the CronJob. The Secrets for URLs and for a worklist's archives are " +
        'there too.',
    ),
  schedule: scheduleIn(FIVE_FIELD_FORMS, parseFiveFields)
    .optional()
    .describe('Adds a CronJob that runs `keelson sync` on this schedule. It needs `commandImage`.'),
  maxInFlight: inRange(RULES.concurrentRestores)
    .default(2)
    .describe('How many restores may run at once.'),
  webhooks: z
    .record(dnsLabel(40), section(endpointFields))
    .default({})
    .describe('URLs to send every verification report to.'),
  ...podFields,
  overrides,
});
