// The settings that several kinds of store have.
import * as z from 'zod';
import { S3_KEYS } from '../../constructs/base/generated-secret';
import { withSampleValues } from '../../core/value-rules';
import { matching, refuse } from '../fields/fields';
import { VARIABLE_FORM } from '../fields/flux-variables';
import { objectName } from '../fields/names';

const BUCKET = 'use the bare name in lower case, with no scheme or slash; a folder goes in "path"';
export const plainBucket = matching(/^[a-z0-9][-a-z0-9._]{1,220}[a-z0-9]$/, BUCKET);

/** Its Flux variables are checked again once they have values. */
export const bucket = z
  .string({ error: BUCKET })
  .regex(/^([^$]|\$\{[A-Za-z_]\w*\})*$/, { error: VARIABLE_FORM, abort: true })
  .regex(/^(?=.{3,222}$)(?![-._])([-a-z0-9._]|\$\{\w+\})+(?<![-._])$/, { error: BUCKET });

export const folder = matching(
  /^\/?((?!\.\.?(\/|$))[-\w.=]+(\/|$))*$/,
  'use folders of letters, digits, dashes, dots and underscores, such as "team/postgres"',
).transform((path) => path.replace(/^\/|\/$/g, ''));

export const endpoint = z.string().transform((given, context) => {
  const sample = withSampleValues(given.trim());
  if (sample.includes('${')) return refuse(context, given, `cannot be read; ${VARIABLE_FORM}`);
  const url = URL.parse(sample);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash) {
    return refuse(context, given, 'is not an endpoint; write it like "https://s3.example.org"');
  }
  if (url.username || url.password) {
    return refuse(context, given, 'holds credentials; put them in the "credentialsSecret"');
  }
  return given.trim().replace(/\/+$/, '');
});

export const path = folder.optional().describe('A folder inside the bucket.');
export const credentialsSecret = objectName
  .optional()
  .describe(
    "A Secret with the store's credentials. It must be in the namespace of each database " +
      'that uses the store.',
  );
export const readOnlySecret = objectName
  .optional()
  .describe(
    'A Secret like `credentialsSecret`, with credentials that can only list and read. Copies ' +
      'and replicas use these.',
  );

export const S3_KEY_NAMES = { accessKeyId: S3_KEYS.id, secretAccessKey: S3_KEYS.secret };
