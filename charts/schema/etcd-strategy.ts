import * as z from 'zod';
import { flag, line, looksLikeAccessKey, mapKey, matching, scalar, section } from './fields';
import { isWellFormed, type Template, TEMPLATE_FORMS } from './template';

const template = z.union([
  z.string().refine(isWellFormed, `is not a template that Keelson reads; ${TEMPLATE_FORMS}`),
  z.custom<Exclude<Template, string>>(
    (given) => typeof given === 'function',
    'is not allowed; use text, or a function of { application, parameters }',
  ),
]);

export const etcdStrategy = section({
  store: line
    .optional()
    .describe('An `s3` or `in-cluster` store, which supplies what `s3` leaves out.'),
  s3: section({
    bucket: template.optional(),
    endpoint: template.optional().describe('Leave it out for Amazon S3.'),
    key: template
      .optional()
      .describe("A folder, below the store's. Default: `<environment>/<namespace>/<name>`."),
    region: template.optional(),
    forcePathStyle: flag.optional().describe('Default: true, except for Amazon S3.'),
    credentialsSecret: template
      .optional()
      .describe('Beside each cluster, with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.'),
    readOnlySecret: template
      .optional()
      .describe('Beside it, with keys that only read. A copy in another namespace gets these.'),
  })
    .prefault({})
    .describe(
      'Each text may use `{{ .Application.… }}` and `{{ .Parameters.… }}`, or be a function.',
    ),
});

export type EtcdStrategy = z.output<typeof etcdStrategy>;

function isCredential(key: string, value: string): boolean {
  const word = key.toLowerCase().replace(/[-_]/g, '');
  const namesSecret = /(secret(name|ref)|^credentialssecret)$/.test(word);
  return (
    (!namesSecret &&
      /secret|passw|passphrase|token|credential|(access|private|api)key/.test(word)) ||
    looksLikeAccessKey(value) ||
    /\/\/[^/\s]*@|-----BEGIN /.test(value)
  );
}

export const strategyParameters = z
  .record(mapKey(matching(/^[A-Za-z_][\w-]*$/, 'use a name such as "bucket"')), scalar)
  .superRefine((given, context) => {
    for (const [key, value] of Object.entries(given)) {
      if (!isCredential(key, value)) continue;
      context.addIssue({
        code: 'custom',
        path: [key],
        params: { secret: true },
        message:
          'looks like a credential, and parameters end up in Git; keep it in the strategy\'s "credentialsSecret", whose name a parameter such as "secretName" may give',
      });
    }
  })
  .default({})
  .describe('What `{{ .Parameters.… }}` reads. Never credentials.');
