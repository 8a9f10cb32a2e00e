// What a value without quotes means to go-yaml 2, which kubectl and Helm use. That is YAML 1.1
// without times and base 60.
import { FAILSAFE_SCHEMA, Type } from 'js-yaml';

const TRUE = /^([yY]|[yY]es|YES|[tT]rue|TRUE|[oO]n|ON)$/;
const FALSE = /^([nN]|[nN]o|NO|[fF]alse|FALSE|[oO]ff|OFF)$/;
const NULL = /^(|~|[nN]ull|NULL)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** An integer that JavaScript would round stays text, as do the numbers that JSON lacks. */
function numberIn(text: string | null): number | undefined {
  if (!text || !/^([-+\d]|\.\d(_?\d)*(e[-+]?\d+)?$)/i.test(text)) return undefined;
  const bare = text.replaceAll('_', '');
  const [, sign, digits] = INTEGER.exec(bare) ?? [];
  if (digits === undefined)
    return FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : undefined;
  const size = Number(digits.replace(/^0(?=\d)/, '0o'));
  if (!Number.isSafeInteger(size)) return undefined;
  return sign === '-' ? 0 - size : size;
}

const scalar = (
  name: string,
  resolve: (text: string) => boolean,
  construct: (text: string) => unknown,
): Type => new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve, construct });

/** js-yaml would merge by other rules, so each `<<` becomes a key of its own that starts so. */
export const MERGE_KEY = '\0<<';
let merges = 0;

export const GO_YAML = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      'null',
      (text) => NULL.test(text ?? ''),
      () => null,
    ),
    scalar(
      'bool',
      (text) => TRUE.test(text) || FALSE.test(text),
      (text) => TRUE.test(text),
    ),
    ...['int', 'float'].map((name) =>
      scalar(name, (text) => numberIn(text) !== undefined, numberIn),
    ),
    scalar(
      'merge-key',
      (text) => text === '<<',
      () => `${MERGE_KEY}${merges++}`,
    ),
  ],
  explicit: [
    scalar(
      'binary',
      (text) => text !== null,
      (text) => Buffer.from(text, 'base64').toString(),
    ),
    // Any other tag, such as CloudFormation's `!Ref`, is ignored.
    ...(['scalar', 'sequence', 'mapping'] as const).map(
      (kind) => new Type('', { kind, multi: true }),
    ),
  ],
});
