// What each major of PostgreSQL knows about its parameters.
import { MAJORS, PARAMETER_TABLE } from '../generated/parameters';

export interface Version {
  /** NaN if nothing says. */
  readonly major: number;
  /** Absent for a tag that follows the newest. */
  readonly minor?: number;
}

export interface Definition {
  /** In lower case, since PostgreSQL ignores case. */
  readonly name: string;
  /** As in `pg_settings`: `postmaster` needs a restart, and `internal` cannot be set. */
  readonly context: string;
  readonly type: 'bool' | 'integer' | 'real' | 'enum' | 'string';
  /** What a bare number counts, such as `ms` or `8kB`, or empty. The range is in it too. */
  readonly unit: string;
  readonly least: number;
  readonly most: number;
  /** Absent if it depends on the image. */
  readonly standard?: string;
  readonly listed: readonly string[];
  /** What each spelling of an enum's values means, by its lower case. */
  readonly meanings: ReadonlyMap<string, string>;
}

export const NEWEST_MAJOR = Math.max(...MAJORS);

/** By major, the first minor that has it. The generator sees only one minor of each. */
const ADDED_IN_MINOR = new Map<string, Readonly<Record<number, number>>>([
  ['allow_in_place_tablespaces', { 13: 8, 14: 5 }],
  ['restrict_nonsystem_relation_kind', { 13: 16, 14: 13, 15: 8, 16: 4 }],
  ['file_extend_method', { 16: 12, 17: 8, 18: 2 }],
  ['output_plugin_libraries', { 14: 24, 15: 19, 16: 15, 17: 11, 18: 6 }],
]);

/** Old names that PostgreSQL still takes, in a major that lacks a parameter of that name. */
const OLD_NAMES = new Map([
  ['sort_mem', 'work_mem'],
  ['vacuum_mem', 'maintenance_work_mem'],
  ['ssl_ecdh_curve', 'ssl_groups'],
]);

function definitionIn(cells: readonly string[]): Definition {
  const [name = '', , context = '', type, unit = '', least, most, standard, values, others] = cells;
  const listed = values ? values.split(',') : [];
  const spellings = others ? others.split(',').map((pair) => pair.split(':')) : [];
  const meanings = [...listed.map((value) => [value, value]), ...spellings];
  return {
    name,
    context,
    type: type as Definition['type'],
    unit,
    least: Number(least),
    most: Number(most),
    standard: standard === '?' ? undefined : standard,
    listed,
    meanings: new Map(meanings.map(([from = '', to = '']) => [from.toLowerCase(), to])),
  };
}

const CATALOGUES = new Map<number, ReadonlyMap<string, Definition>>();

/** The newest stands in for a major that the table lacks. Each is read when first asked for. */
export function catalogueOf(wanted: number): ReadonlyMap<string, Definition> {
  const major = MAJORS.includes(wanted) ? wanted : NEWEST_MAJOR;
  const known = CATALOGUES.get(major);
  if (known) return known;
  const definitions = PARAMETER_TABLE.split('\n')
    .map((row) => row.split('|'))
    .filter(([, majors]) => majors?.includes(String(major)))
    .map(definitionIn);
  const catalogue = new Map(definitions.map((definition) => [definition.name, definition]));
  CATALOGUES.set(major, catalogue);
  return catalogue;
}

export function firstMinorWith(name: string, major: number): number | undefined {
  return ADDED_IN_MINOR.get(name)?.[major];
}

export function definitionOf(given: string, { major, minor }: Version): Definition | undefined {
  const name = given.toLowerCase();
  const catalogue = catalogueOf(major);
  const first = firstMinorWith(name, major);
  if (first === undefined) return catalogue.get(name) ?? catalogue.get(OLD_NAMES.get(name) ?? '');
  if (minor !== undefined && minor < first) return undefined;
  return catalogue.get(name) ?? catalogueOf(NEWEST_MAJOR).get(name);
}

export function majorsWith(name: string): number[] {
  return MAJORS.filter((major) => definitionOf(name, { major }));
}
