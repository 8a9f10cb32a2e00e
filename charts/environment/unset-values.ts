// Finds what JavaScript makes of a variable that is not set, as in `${process.env.TEAM}/pg`.
// "undefined/pg" is a valid path, so backups would go where nobody looks for them.
import { formatPath, listAt, type Path } from '../../core/path';
import { show } from '../../core/problem';
import type { SchemaProblem } from '../schema/issues';

const TRACE = /undefined|null|NaN|\[object \w+\]/;
/** "null" is also a word, alone or as in "null-sink", so it must be a whole part of a path. */
const IN_NAME =
  /(?<![A-Za-z])(undefined|NaN)(?![a-z])|\[object \w+\]|(?<=^|[/:.@])(?<!^\/dev\/)null(?=$|[/:.@])/;
const IN_ADDRESS =
  /(?<=[/:@])(undefined|NaN|(?<!\/dev\/)null)(?=$|[/:.@])|(?<=^|=)(undefined|NaN|null)(?=[/:.@])/;
const OBJECT = /\[object \w+\]/;

/** Settings that hold sentences. */
const PROSE = /^(comment|description|acceptLoss)$/;
/** Settings that hold code, or values that only their reader understands. */
const FREE =
  /^(sql|\w+Sql|checks|parameters|env|args|command|pgHba|pgIdent|substitute|tags|matchers|searchFilter|\w+Pattern|\w+Options|(\w+L|l)abels|(\w+A|a)nnotations)$/;
/** These hold Kubernetes objects, in which only a field's key tells that it is a name. */
const OBJECTS = /^(objects|before|overrides|spec)$/;
const NAME_FIELD =
  /^(name|namespace|path|host|hostname|bucket|database|owner|server|url)$|[a-z](Name|Namespace|Path|URL)$/;
/** Maps whose keys the user chooses, so that a database called "env" is no setting. */
const NAMED =
  /^(databases|stores|apps|etcd|etcdStrategies|replicas|intents|namespaces|staticVolumes|volumes|roles|poolers|services|connections|publications|subscriptions|schedules|webhooks)$/;

function kindOf(keys: Path): 'name' | 'free' | 'prose' {
  for (let at = 0; at < keys.length; at++) {
    const key = String(keys[at]);
    if (NAMED.test(key)) at++;
    else if (PROSE.test(key)) return 'prose';
    else if (FREE.test(key)) return 'free';
    else if (OBJECTS.test(key)) {
      const below = keys.slice(at).map(String);
      const isData = below.some((inner) => /^(data|stringData)$/.test(inner) || FREE.test(inner));
      return !isData && NAME_FIELD.test(below.at(-1) ?? '') ? 'name' : 'free';
    }
  }
  return 'name';
}

/** What gives a text away by itself. */
function traceIn(text: string, isName: boolean): string | undefined {
  if (text === 'null') return undefined;
  if (isName) return IN_NAME.exec(text)?.[0];
  const isAddress = !/[\s"'(]/.test(text.replace(OBJECT, ''));
  return isAddress ? (OBJECT.exec(text) ?? IN_ADDRESS.exec(text))?.[0] : undefined;
}

/** `unsetTexts` are known to be made of such a value, however honest they look. */
export function unsetValues(data: unknown, unsetTexts: Iterable<string> = []): SchemaProblem[] {
  const known = [...unsetTexts].map((made) => ({ made, trace: TRACE.exec(made)?.[0] }));
  const knownIn = (text: string): string | undefined =>
    known.find(({ made, trace }) => (made === trace ? text === made : text.includes(made)))?.trace;
  const kept = new Set(listAt(data, 'keepNames'));
  const problems: SchemaProblem[] = [];
  const keys: PropertyKey[] = [];
  const isFaulty = (text: unknown): boolean => {
    if (typeof text !== 'string' || !TRACE.test(text) || kept.has(text)) return false;
    const kind = kindOf(keys);
    const trace = kind !== 'prose' && (knownIn(text) ?? traceIn(text, kind === 'name'));
    if (!trace) return false;
    const cause = trace.startsWith('[') ? 'a map or a promise' : 'a value that is not set';
    // Other text may hold a password.
    const message =
      `${kind === 'name' ? show(text) : 'its text'} has "${trace}", JavaScript's placeholder for ` +
      `${cause}; set or correct the variable that it is made from, or, if it is deployed so, list it in "keepNames"`;
    problems.push({ keys: [...keys], path: formatPath(keys), message });
    return true;
  };
  const visit = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return void isFaulty(value);
    for (const [key, item] of Object.entries(value)) {
      keys.push(Array.isArray(value) ? Number(key) : key);
      if (!isFaulty(key)) visit(item);
      keys.pop();
    }
  };
  visit(data);
  return problems;
}
