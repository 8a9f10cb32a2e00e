import * as z from 'zod';
import { line, matching, section } from './fields';
import { objectName } from './names';

export const password = z
  .union(
    [
      z.literal('generated'),
      section({ config: matching(/^[\w:.-]+$/, 'use a key of the Pulumi secret config') }),
      section({ secret: objectName.describe('A Secret with `username` and `password`.') }),
    ],
    { error: 'use "generated", { config: "key" } or { secret: "name" }, never a password itself' },
  )
  .meta({ id: 'password' });

export const issuer = section({
  name: objectName,
  kind: z.enum(['Issuer', 'ClusterIssuer']).default('Issuer'),
});

export const altNames = z
  .array(line)
  .optional()
  .describe('More host names for the certificate, besides those of the Services.');
