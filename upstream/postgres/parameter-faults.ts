// Why PostgreSQL would refuse one line of its configuration.
import { nearest, show, suggest } from '../../core/problem';
import { MAJORS } from '../generated/parameters';
import {
  catalogueOf,
  type Definition,
  definitionOf,
  firstMinorWith,
  majorsWith,
  NEWEST_MAJOR,
  type Version,
} from './parameter-catalogue';
import { formFix } from './parameter-forms';
import { inBaseUnit, readNumber, readValue, unitsOf, writeAmount } from './parameter-values';

export interface ParameterFault {
  readonly message: string;
  /** The server may start all the same. */
  readonly warning?: boolean;
}

/** They look like parameters, but make the server read another file. */
const DIRECTIVE = /^include(_dir|_if_exists)?$/;

/** Removed before the oldest major, but still copied from old guides. */
const REMOVED_LONG_AGO = new Map([
  ['checkpoint_segments', '9.5'],
  ['standby_mode', '12'],
  ['wal_keep_segments', '13'],
]);

const SUCCESSORS = new Map([
  ['checkpoint_segments', 'max_wal_size'],
  ['force_parallel_mode', 'debug_parallel_query'],
  ['wal_keep_segments', 'wal_keep_size'],
]);

/** How people write a unit, and how PostgreSQL does. */
const MISSPELT_UNITS = Object.entries({
  B: /^b(ytes?)?$/i,
  kB: /^ki?b?$/i,
  MB: /^mi?b?$/i,
  GB: /^gi?b?$/i,
  TB: /^ti?b?$/i,
  ms: /^(ms(ecs?)?|millis(econds?)?)$/i,
  s: /^s(ec(ond)?s?)?$/i,
  min: /^m(in(ute)?s?)?$/i,
  h: /^h((ou)?rs?)?$/i,
  d: /^d(ays?)?$/i,
});

function numberFault(definition: Definition, text: string): string {
  const units = unitsOf(definition).map(([unit]) => unit);
  if (readNumber(definition, text) !== undefined) {
    const [least, most] = [definition.least, definition.most].map((amount) =>
      writeAmount(definition, inBaseUnit(definition, amount)),
    );
    const bare = units.length > 0 && !/[a-z]\s*$/i.test(text);
    const counts = bare ? ` (a bare number counts in ${definition.unit})` : '';
    return `is out of range${counts}; use ${least} to ${most}`;
  }
  if (units.length === 0) return `is not a number; write one, such as ${definition.standard}`;
  const [, amount, given = ''] = /^(\d+(?:\.\d+)?) *([a-z]+)$/i.exec(text) ?? [];
  const [meant] =
    MISSPELT_UNITS.find(([unit, written]) => units.includes(unit) && written.test(given)) ?? [];
  const fix = meant ? `"${amount}${meant}"` : `it like "${units.includes('B') ? '256MB' : '30s'}"`;
  const usual = units.filter((unit) => unit !== 'B').reverse();
  return `is not in PostgreSQL's units (${usual.join(', ')}); write ${fix}`;
}

function valueFault(definition: Definition, text: string): string | undefined {
  const { name, type, listed } = definition;
  const value = readValue(definition, text);
  if (value !== undefined) {
    const fix = formFix(name, value);
    return fix && `is not allowed; ${fix}`;
  }
  if (type === 'bool') return 'is not allowed; use true or false';
  if (type !== 'enum') return numberFault(definition, text);
  return `is not allowed; use ${listed.length > 1 ? 'one of ' : ''}${listed.map(show).join(', ')}`;
}

/** PostgreSQL takes any dotted name. The module that owns the prefix then drops what it lacks. */
function dottedFault(name: string, { major }: Version): ParameterFault | undefined {
  const prefix = name.slice(0, name.indexOf('.') + 1);
  const known = [...catalogueOf(major).keys()].filter((other) => other.startsWith(prefix));
  if (known.length === 0 || major > NEWEST_MAJOR) return undefined;
  const fault = `has no effect, since ${prefix.slice(0, -1)} has no such parameter in this version`;
  return { message: `${fault}; ${suggest(name, known)}`, warning: true };
}

function nameFault(name: string, { major, minor }: Version): ParameterFault | undefined {
  const first = firstMinorWith(name, major);
  if (first !== undefined) {
    const fault = `came with PostgreSQL ${major}.${first}, and this is ${major}.${minor}`;
    return { message: `${fault}; update PostgreSQL first, or remove it` };
  }
  const majors = majorsWith(name);
  const [oldest = 0] = majors;
  if (oldest > major) {
    return { message: `came with PostgreSQL ${oldest}, and this is ${major}; remove it` };
  }
  const removedIn = oldest ? Math.max(...majors) + 1 : REMOVED_LONG_AGO.get(name);
  if (removedIn) {
    const successor = SUCCESSORS.get(name);
    const fix = successor ? `use "${successor}"` : 'remove it';
    return {
      message: `was removed in PostgreSQL ${removedIn}, and stops it from starting; ${fix}`,
    };
  }
  const settable = [...catalogueOf(major).values()].filter(({ context }) => context !== 'internal');
  const meant = nearest(
    name,
    settable.map((definition) => definition.name),
  );
  const fix = meant && `did you mean "${meant}"?`;
  if (major > NEWEST_MAJOR || (Number.isNaN(major) && !meant)) {
    const fault = `is not a parameter of PostgreSQL ${NEWEST_MAJOR}, the newest that Keelson knows`;
    return { message: `${fault}; ${fix ?? 'check that your version has it'}`, warning: true };
  }
  const fault = `is not a parameter of PostgreSQL${major ? ` ${major}` : ''}`;
  return {
    message: `${fault}; ${fix ?? `remove it, or give your own a prefix, as in "app.${name}"`}`,
  };
}

function faultIn(version: Version, name: string, text: string): ParameterFault | undefined {
  const definition = definitionOf(name, version);
  if (!definition) return (name.includes('.') ? dottedFault : nameFault)(name, version);
  if (definition.context === 'internal') {
    return { message: 'is fixed by the build, by initdb or by the server itself; remove it' };
  }
  const fault = valueFault(definition, text);
  if (!fault) return undefined;
  const message = `${show(text)} ${fault}`;
  // A later major may allow more, but a number stays a number.
  const isMalformed = /integer|real/.test(definition.type) && !/^is out of range/.test(fault);
  return version.major > NEWEST_MAJOR && !isMalformed ? { message, warning: true } : { message };
}

/** Where the major is unknown, what any major takes is accepted. */
export function parameterFault(
  given: string,
  text: string,
  version: Version,
): ParameterFault | undefined {
  const name = given.toLowerCase();
  if (DIRECTIVE.test(name)) return undefined;
  const fault = faultIn(version, name, text);
  const suitsSome = (): boolean => MAJORS.some((major) => !faultIn({ major }, name, text));
  return fault && Number.isNaN(version.major) && suitsSome() ? undefined : fault;
}
