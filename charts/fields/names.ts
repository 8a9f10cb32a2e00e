// The forms of names.
import * as z from 'zod';
import { RULES } from '../../core/value-rules';
import { inForm, line, matching, section } from './fields';

export function dnsLabel(most: number, remark = ''): z.ZodString {
  return matching(
    new RegExp(`^[a-z]([-a-z0-9]{0,${most - 2}}[a-z0-9])?$`),
    `use up to ${most} lower-case letters, digits and dashes, starting with a letter${remark}`,
  );
}
export const namespace = inForm(RULES.namespace);
export const objectName = inForm(RULES.objectName);

export const identifier = line.refine(
  (name) => new TextEncoder().encode(name).length < 64,
  'is too long for PostgreSQL; use at most 63 bytes',
);

export const imageName = matching(/^\S+$/, 'use an image such as "registry.example.org/api:1.4.2"');
export const variableName = matching(/^[A-Za-z_][\w.-]*$/, 'use a name such as "LOG_LEVEL"');

export function looksLikeAccessKey(given: string): boolean {
  return /^A[KS]IA[A-Z0-9]{16}$|^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z0-9+/]{40}$/.test(given);
}

export const keyName = matching(
  /^(?!\.\.|\.$)[-\w.]+$/,
  'use the name of a key of the Secret',
).refine((name) => !looksLikeAccessKey(name), {
  error: 'looks like a credential; give the name that it has in the Secret',
  params: { secret: true },
});
export const secretKey = section({ secret: objectName, key: keyName }).meta({ id: 'secretKey' });
