import * as z from 'zod';
import { flag, line, mapKey, matching, scalar, section } from '../fields/fields';
import { looksLikeAccessKey } from '../fields/names';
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
    .describe(
      'The name of an `s3` or `in-cluster` store. It supplies each value that `s3` leaves out.',
    ),
  s3: section({
    bucket: template.optional(),
    endpoint: template.optional().describe('The URL of the S3 server. Leave it out for Amazon S3.'),
    key: template
      .optional()
      .describe(
        "The folder for snapshots, relative to the store's `path`. Default: " +
          '`<environment>/<namespace>/<name>`.',
      ),
    region: template.optional(),
    forcePathStyle: flag
      .optional()
      .describe(
        "Puts the bucket's name in the URL's path, not in its host. Default: true, except for " +
          'Amazon S3.',
      ),
    credentialsSecret: template
      .optional()
      .describe(
        "A Secret in each etcd cluster's namespace, with `AWS_ACCESS_KEY_ID` and " +
          '`AWS_SECRET_ACCESS_KEY`.',
      ),
    readOnlySecret: template
      .optional()
      .describe(
        'A Secret like `credentialsSecret`, with credentials that can only read. A copy in ' +
          'another namespace uses these.',
      ),
  })
    .prefault({})
    .describe(
      'Each text value may use `{{ .Application.… }}` and `{{ .Parameters.… }}`, or be a ' +
        'function.',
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
  .describe('Values for `{{ .Parameters.… }}` in the strategy. Never put credentials here.');
