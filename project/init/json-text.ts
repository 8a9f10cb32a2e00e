// Adds to JSON as text. Parsing and printing it would round numbers, drop repeated keys, reorder
// numeric ones and undo the layout.
import { type ObjectExpression, parseExpressionAt, type Property } from 'acorn';
import type { Fields } from '../../core/manifest';

function appended(text: string, object: ObjectExpression, depth: number, entries: Fields): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const newLine = (text.includes('\r\n') ? '\r\n' : '\n') + indent.repeat(depth);
  const printed = JSON.stringify(entries, null, indent).replaceAll('\n', newLine);
  const last = object.properties.at(-1);
  if (!last) return text.slice(0, object.start) + printed + text.slice(object.end);
  return `${text.slice(0, last.end)},${printed.slice(1, -1).trimEnd()}${text.slice(last.end)}`;
}

/** `text` must hold an object, whose `key` is an object too or is absent. */
export function withEntries(text: string, key: string, entries: Fields): string {
  const root = parseExpressionAt(text, text.indexOf('{'), { ecmaVersion: 'latest' });
  const { properties } = root as ObjectExpression;
  // Of a repeated key, the last counts.
  const found = (properties as Property[]).findLast(
    (property) => property.key.type === 'Literal' && property.key.value === key,
  );
  return found
    ? appended(text, found.value as ObjectExpression, 1, entries)
    : appended(text, root as ObjectExpression, 0, { [key]: entries });
}
