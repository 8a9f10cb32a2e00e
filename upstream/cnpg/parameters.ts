// The parameters that a Cluster's servers run with: its own, the operator's, and then PostgreSQL's.
import type { Fields } from '../../core/manifest';
import { fieldsAt, textAt } from '../../core/path';
import { show } from '../../core/problem';
import { type Definition, definitionOf, type Version } from '../postgres/parameter-catalogue';
import { readValue, type Value, writeAmount } from '../postgres/parameter-values';
import { imageTag } from './cluster-manifest';
import { OPERATOR_PARAMETERS } from './defaults';

export const PARAMETERS_PATH = ['spec', 'postgresql', 'parameters'] as const;

/** The operator preloads each of these for as long as one of its parameters is set. */
export const MANAGED_LIBRARIES = [
  'auto_explain',
  'pg_failover_slots',
  'pg_stat_statements',
  'pgaudit',
];

const DEFAULTS = new Map(Object.entries(OPERATOR_PARAMETERS));

/** Its methods take a name in lower case. */
export class ServerParameters {
  /** By name, each that differs from what the operator fills in, with the key that it is under. */
  readonly given = new Map<string, { readonly key: string; readonly text: string }>();

  constructor(
    parameters: Fields,
    readonly version: Version,
  ) {
    // The operator sorts the keys, and of two spellings PostgreSQL takes the later.
    for (const key of Object.keys(parameters).sort()) {
      const text = String(parameters[key]);
      if (text !== DEFAULTS.get(key)) this.given.set(this.nameOf(key), { key, text });
    }
  }

  /** `cluster` may be any YAML. */
  static of(cluster: unknown): ServerParameters {
    const tag = imageTag(textAt(cluster, ['spec', 'imageName']));
    const listed = textAt(cluster, ['spec', 'imageCatalogRef', 'major']);
    const [, major, minor] = /^(\d+)(?:\.(\d+))?/.exec(listed ?? tag) ?? [];
    const version = { major: Number(major), minor: minor ? Number(minor) : undefined };
    return new ServerParameters(fieldsAt(cluster, PARAMETERS_PATH), version);
  }

  nameOf(key: string): string {
    return this.definition(key)?.name ?? key.toLowerCase();
  }

  definition(name: string): Definition | undefined {
    return definitionOf(name, this.version);
  }

  text(name: string): string | undefined {
    return this.given.get(name)?.text ?? DEFAULTS.get(name) ?? this.definition(name)?.standard;
  }

  /** Nothing, if it is invalid or has no known default. An extension's stays text. */
  value(name: string): Value | undefined {
    const [definition, text] = [this.definition(name), this.text(name)];
    return definition && text !== undefined ? readValue(definition, text) : text;
  }

  /** NaN, unless it is a valid number. */
  amount(name: string): number {
    const value = this.value(name);
    return typeof value === 'number' ? value : NaN;
  }

  /** For a message. */
  shown(name: string): string {
    const [definition, value] = [this.definition(name), this.value(name)];
    if (definition && typeof value === 'number') return writeAmount(definition, value);
    if (value && definition && definition.type !== 'string') return String(value);
    const text = this.text(name);
    return text === undefined ? 'its default' : show(text);
  }
}
