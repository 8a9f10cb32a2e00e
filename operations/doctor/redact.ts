import { secretValues } from '../kubernetes/live-objects';
import type { NamespaceObjects } from './namespace-objects';

/** These name things, and hiding them would hide the names of objects too. */
const PUBLIC_KEYS = /^(user(name)?|host|port|dbname|database|namespace|region|bucket)$/i;
const SHORTEST_HIDDEN = 4;

/** Hides the namespace's Secret values, and whatever looks like a password, in quoted text. */
export function redact(text: string, { secrets = [] }: NamespaceObjects): string {
  const hidden = secrets
    .flatMap((secret) => Object.entries(secretValues(secret)))
    .filter(([key, value]) => !PUBLIC_KEYS.test(key) && value.trim().length >= SHORTEST_HIDDEN)
    .map(([, value]) => value.trim())
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value)])
    .sort((one, other) => other.length - one.length);
  return hidden
    .reduce((rest, value) => rest.replaceAll(value, '***'), text)
    .replace(/(:\/\/[^\s:/@]{0,200}:)[^\s@]{1,500}@/g, '$1***@')
    .replace(/(password\s?=\s?)[^\s"\\]+/gi, '$1***');
}
