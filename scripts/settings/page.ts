import type * as z from 'zod';
import { alternatives, inputSchema, type Schema, sharedName } from './json-schema';

const INTRODUCTION = `# Settings

<!-- Written by "npm run docs" from charts/schema/. Edit the descriptions there. -->

Every key of an environment file. \`<name>\` is a key that you choose, and \`[]\` an item of a list.
A key marked **required** is needed whenever the map that holds it is given. "Names to text" is
a map from keys of your choice to text. In an object's name, \`<name>\` is the key of the database or
other entry that the object belongs to.`;

const TABLE_HEAD = '| Key | Value | Default | Notes |\n| --- | --- | --- | --- |';
const WORDS: Readonly<Record<string, string>> = { string: 'text', integer: 'whole number' };
/** A map with more keys than this gets a table of its own. */
const MOST_INLINE = 6;

const code = (value: unknown): string => `\`${JSON.stringify(value).replaceAll('"', "'")}\``;
const row = (cells: string[]): string =>
  `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;

function link(title: string, text: string): string {
  const anchor = title.toLowerCase().replace(/[^\w -]/g, '');
  return `[${text}](#${anchor.replaceAll(' ', '-')})`;
}

function plainValue(schema: Schema): string {
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (choices) return choices.map(code).join(', ');
  const { type = 'anything', minimum, maximum } = schema;
  if (minimum !== undefined && maximum !== undefined) return `${minimum} to ${maximum}`;
  return WORDS[String(type)] ?? String(type);
}

/** What tells one map of a union from the others: its `kind`, or else a key that only it has. */
function variantName(map: Schema, maps: readonly Schema[]): string {
  const kind = map.properties?.kind;
  const name = kind?.const ?? (maps.every((other) => other.properties?.kind) && kind?.enum);
  if (name) return [name].flat().join(', ');
  const unique = (key: string): boolean => maps.every((m) => m === map || !m.properties?.[key]);
  return `with ${[...(map.required ?? []), ...Object.keys(map.properties ?? {})].find(unique)}`;
}

/** One table, with small maps folded into it as dotted keys, and the tables that it links to. */
class Section {
  private readonly rows: string[] = [];
  private readonly children: Section[] = [];

  constructor(
    private readonly title: string,
    private readonly path: string,
    private readonly depth: number,
  ) {}

  addKeys(map: Schema, prefix = ''): this {
    for (const [name, schema] of Object.entries(map.properties ?? {})) {
      // Its own row comes before those of its keys, which describing its value adds.
      const at = this.rows.length;
      const key = prefix + name;
      const value = this.describe(schema, key);
      const given = schema.default === undefined ? '' : code(schema.default);
      const fallback = map.required?.includes(name) ? '**required**' : given;
      const cells = [`\`${key}\``, value, fallback.replace(/^`(\{\}|\[\]|'')`$/, '')];
      this.rows.splice(at, 0, row([...cells, schema.description ?? '']));
    }
    return this;
  }

  describe(schema: Schema, key: string): string {
    const members = alternatives(schema);
    const maps = members.filter(({ properties }) => properties);
    const values = members.map((member) => {
      const shared = sharedName(member);
      if (shared) return link(`Shape ${shared}`, shared);
      if (member.properties) return this.describeMap(member, maps, key);
      if (member.items) return `list of ${this.describe(member.items, `${key}[]`)}`;
      const entries = member.additionalProperties;
      if (typeof entries !== 'object') return plainValue(member);
      return `names to ${this.describe(entries, `${key}.<name>`)}`;
    });
    return [...new Set(values)].join(' or ');
  }

  private describeMap(map: Schema, maps: readonly Schema[], key: string): string {
    const small = Object.keys(map.properties ?? {}).length <= MOST_INLINE;
    const variant = maps.length > 1 ? variantName(map, maps) : undefined;
    if (!key || (small && this.depth > 0)) {
      if (variant) this.rows.push(row([`_${key && `${key}, `}${variant}:_`, '', '', '']));
      this.addKeys(map, key && `${key}.`);
      return 'map';
    }
    const path = [this.path, key].filter(Boolean).join('.');
    const title = `\`${path}\`${variant ? ` (${variant})` : ''}`;
    this.children.push(new Section(title, path, this.depth + 1).addKeys(map));
    return link(title, variant ?? 'map');
  }

  blocks(lead?: string): string[] {
    const heading = `${this.depth > 1 ? '###' : '##'} ${this.title}`;
    const table = this.rows.length > 0 ? [[TABLE_HEAD, ...this.rows].join('\n')] : [];
    const below = this.children.flatMap((child) => child.blocks());
    return [heading, ...(lead ? [lead] : []), ...table, ...below];
  }
}

function sharedShape([name, schema]: [string, Schema]): string[] {
  if (!sharedName({ $ref: name })) return [];
  const section = new Section(`Shape \`${name}\``, name, 1);
  const value = section.describe(schema, '');
  return section.blocks(value === 'map' ? undefined : `Its value: ${value}.`);
}

export function settingsPage(environment: z.ZodType): string {
  const schema = inputSchema(environment);
  const settings = new Section('Top level', '', 0).addKeys(schema).blocks();
  const shapes = Object.entries(schema.$defs ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return `${[INTRODUCTION, ...settings, ...shapes.flatMap(sharedShape)].join('\n\n')}\n`;
}
