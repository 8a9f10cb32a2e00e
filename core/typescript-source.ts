import type { Fields } from './manifest';
import { isFields } from './merge';

const WIDTH = 100;

function quoted(text: string): string {
  const json = JSON.stringify(text);
  if (text.includes("'")) return json;
  return `'${json.slice(1, -1).replace(/\\./g, (escape) => (escape === '\\"' ? '"' : escape))}'`;
}

function property(key: string): string {
  // Written in any other way, this one would set the prototype.
  if (key === '__proto__') return `[${quoted(key)}]`;
  return /^[A-Za-z_]\w*$/.test(key) ? key : quoted(key);
}

function print(value: unknown, indent: string, label = ''): string {
  if (typeof value === 'string') return label + quoted(value);
  const inner = `${indent}  `;
  const items = Array.isArray(value)
    ? value.map((item) => print(item, inner))
    : isFields(value) &&
      Object.entries(value).map(([key, item]) => print(item, inner, `${property(key)}: `));
  if (!items) return label + JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const space = open === '{' && items.length > 0 ? ' ' : '';
  const line = `${label}${open}${space}${items.join(', ')}${space}${close}`;
  if (!line.includes('\n') && indent.length + line.length < WIDTH) return line;
  return `${label}${open}\n${items.map((item) => `${inner}${item},\n`).join('')}${indent}${close}`;
}

export function asTypeScript(environment: Fields): string {
  const call = `export default defineEnvironment(${print(environment, '')});`;
  return `import { defineEnvironment } from 'keelson';\n\n${call}\n`;
}
