// Finds what seems to be a password in the file that an import would write.
import type { Fields } from '../../../core/manifest';
import { isFields } from '../../../core/merge';
import { UserError } from '../../../core/problem';
import type { Draft } from './draft';
import { atOrigin } from './origins';

/** How the name of a credential ends, be it of a variable or inside a text. */
const NAME = `(?:${[
  'pass(?:w(?:or)?d|phrase)',
  '(?<![a-z])(?:pass|pwd|sig)',
  'secret(?:_\\w*key)?',
  'radiussecrets',
  'token',
  '(?:api|access|account|storage|private|encryption|signing|master)_?key',
  'access_?signature',
].join('|')})`;
const SECRET_NAME = new RegExp(`${NAME}$`, 'i');

/** Each captures a value. */
const SECRET_VALUES = [
  // Connection strings, pg_hba's options and assignments.
  String.raw`${NAME}"?\s*=\s*(?:E?'(?:'(?![\s,;)]))?\s*|")?([^\s'";&]*)`,
  // SQL's PASSWORD and OPTIONS. A quote straight after the name mostly closes a string.
  String.raw`${NAME}(?:\s+E?'(?:'(?![\s,;)]))?|'(?=\w))([^']*)'`,
  String.raw`${NAME}\s*\$\w*\$([^;]+?)\$\w*\$`,
  String.raw`${NAME}"\s*:\s*"([^"]*)`,
  String.raw`://[^/\s:]*:([^/\s]+)@`,
].map((source) => new RegExp(source, 'gi'));

/** A column that is set to, or compared with, something other than a string. */
const SQL_EXPRESSION =
  /(?:\b(?:set|where|and|or|on|when|if)\s|[,(])\s*[\w."]+\s*=(?!\s*(?:\w+\(\s*)*(?:E?'|\$\w*\$))/gi;

/** The kubelet fills in another variable, which may come from a Secret. */
const isLiteral = (value = ''): boolean => value.replaceAll(/\$\(\w+\)/g, '') !== '';

function holdsPassword(value: string, path: string): boolean {
  if (/\.(env|connectionParameters)\./.test(path) && SECRET_NAME.test(path))
    return isLiteral(value);
  const text = /SQL\[\d+\]$/i.test(path) ? value.replaceAll(SQL_EXPRESSION, ' ') : value;
  return SECRET_VALUES.some((pattern) =>
    [...text.matchAll(pattern)].some(([, found]) => isLiteral(found)),
  );
}

function passwordsIn(value: unknown, path: string): string[] {
  if (typeof value === 'string') return holdsPassword(value, path) ? [path] : [];
  if (Array.isArray(value)) {
    return value.flatMap((item, index) =>
      isFields(item) && 'value' in item && typeof item.name === 'string'
        ? passwordsIn(item.value, `${path}.${item.name}`)
        : passwordsIn(item, `${path}[${index}]`),
    );
  }
  if (!isFields(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => passwordsIn(item, `${path}.${key}`));
}

export function requireNoPassword(environment: Fields, drafts: ReadonlyMap<string, Draft>): void {
  const paths = Object.entries(environment).flatMap(([key, value]) => passwordsIn(value, key));
  if (paths.length === 0) return;
  throw new UserError(
    'nothing was written, since the file would hold what seems to be a password in:\n' +
      paths
        .map((path) => `  ${atOrigin({ path, message: '' }, environment, drafts).path}\n`)
        .join('') +
      'In the source, give such a variable a valueFrom.secretKeyRef, and take the password out of ' +
      'SQL under "bootstrap", which never runs again. Take any other out too, such as in pg_hba. ' +
      'Then import again. To leave the source as it is, edit a copy of its manifests and pass that with --from',
  );
}
