import * as z from 'zod';
import { CHOICES, RULES } from '../../core/value-rules';
import { inForm, line, section } from './fields';
import { objectName } from './names';

export const password = z
  .union(
    [
      z.literal('generated'),
      section({ config: inForm(RULES.configKey) }),
      section({ secret: objectName.describe('A Secret with `username` and `password`.') }),
    ],
    { error: 'use "generated", { config: "key" } or { secret: "name" }, never a password itself' },
  )
  .meta({ id: 'password' });

export const issuer = section({
  name: objectName,
  kind: z.enum(CHOICES.issuerKind.values).default('Issuer'),
});

export const altNames = z
  .array(line)
  .optional()
  .describe('More host names for the certificate, besides those of the Services.');
