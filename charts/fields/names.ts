// The forms of names.
import * as z from 'zod';
import { fitsIdentifier, RULES, shortName, TOO_LONG } from '../../core/value-rules';
import { inForm, line, section } from './fields';

export const dnsLabel = (most: number, remark?: string): z.ZodString =>
  inForm(shortName(most, remark));
export const namespace = inForm(RULES.namespace);
export const objectName = inForm(RULES.objectName);

export const identifier = line.refine(fitsIdentifier, TOO_LONG);

export const imageName = inForm(RULES.image);
export const variableName = inForm(RULES.variableName);

export function looksLikeAccessKey(given: string): boolean {
  return /^A[KS]IA[A-Z0-9]{16}$|^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z0-9+/]{40}$/.test(given);
}

export const keyName = inForm(RULES.keyName).refine((name) => !looksLikeAccessKey(name), {
  error: 'looks like a credential; give the name that it has in the Secret',
  params: { secret: true },
});
export const secretKey = section({ secret: objectName, key: keyName }).meta({ id: 'secretKey' });
