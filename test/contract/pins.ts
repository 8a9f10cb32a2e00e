import * as fs from 'node:fs';
import * as path from 'node:path';
import type * as z from 'zod';
import {
  alternatives,
  inputSchema,
  type Schema,
  sharedName,
} from '../../scripts/settings/json-schema';

function faults(pinned: string[], current: string[], name: string, why: string): string[] {
  const [was, is] = [new Set(pinned), new Set(current)];
  return [
    ...[...was]
      .filter((line) => !is.has(line))
      .map((line) => `"${line}" was released and is gone. ${why}. Put it back; do not unpin it.`),
    ...[...is]
      .filter((line) => !was.has(line))
      .map((line) => `"${line}" is new. To promise it in ${name}, run this with KEELSON_PIN=1.`),
  ];
}

/** Unlike a snapshot, a pinned list can be added to by a command, and never taken from. */
export function expectPinned(list: string, current: string[], why: string): void {
  const name = `pinned/${list}.txt`;
  const file = path.join(__dirname, name);
  let pinned = fs.readFileSync(file, 'utf8').split(/\r?\n/).filter(Boolean);
  if (process.env.KEELSON_PIN) {
    pinned = [...new Set([...pinned, ...current])].sort();
    fs.writeFileSync(file, `${pinned.join('\n')}\n`);
  }
  expect(faults(pinned, current, name, why)).toEqual([]);
}

/** Every key of a format by its path, each value that it lists, and if asked each plain type. */
export function keysOf(format: z.ZodType, { withTypes = false } = {}): string[] {
  const root = inputSchema(format);
  const below = (schema: Schema, at: string): string[] =>
    alternatives(schema).flatMap((member) => {
      const { type, items, properties = {}, additionalProperties: values } = member;
      const shared = sharedName(member);
      if (shared) return below(root.$defs![shared]!, at);
      const kind = properties.kind?.const;
      const here = kind ? `${at}(${kind})` : at;
      const listed = member.enum ?? ('const' in member ? [member.const] : []);
      const isPlain = typeof type === 'string' && !['object', 'array'].includes(type);
      return [
        ...listed.map((value) => `${at} = ${value}`),
        ...(withTypes && isPlain ? [`${at}: ${type}`] : []),
        ...(items ? below(items, `${at}[]`) : []),
        ...(typeof values === 'object' ? below(values, `${at}.*`) : []),
        ...Object.entries(properties).flatMap(([key, value]) => {
          const place = here ? `${here}.${key}` : key;
          return [place, ...below(value, place)];
        }),
      ];
    });
  return below(root, '');
}
