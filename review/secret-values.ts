import { isFields } from '../core/merge';

export const HIDDEN = '(hidden)';

/** How much of a value may be shown. What is inside a hidden value is hidden too. */
export type Exposure = 'shown' | 'metadata of a Secret' | 'hidden';

const KEYS = '(?:api|access|account|private|secret)[-_]?key';
const WORDS = `(?:passw(?:or)?d|passphrase|pwd|salt|secret|token|credentials?|${KEYS})`;
const SECRET_KEY = new RegExp(`(?:${WORDS}|[-_.](?:key|pass))$`, 'i');
const SECRET_FLAG = new RegExp(String.raw`^-[-\w]*${WORDS}$`, 'i');
const COPY_OF_OBJECT = /last-applied|\/original$/;
const NAMES_A_SECRET = /^cnpg\.io\/plugin\w+Secret$|CASecret$|TLSSecret$/;
// A variable's name does not tell that it is secret, so only those known to be harmless are shown.
const HARMLESS_VARIABLE =
  /(^|_)(IMAGE|IMAGE_NAME|REGION|LOG_LEVEL|TZ|HOST|PORT)$|^PG(HOST|PORT|USER|DATABASE|SSLMODE)$/;

const SECRET_DOCUMENT = /PRIVATE KEY-----|\bkind\\?"?: ?\\?"?Secret\b/;
const SECRET_PARTS: readonly (readonly [RegExp, string])[] = [
  [/(:\/\/)(?:(?!:\/\/)\S)*@/g, '$1***@'],
  [/(:\/\/hooks\.[^/\s]+\/)\S+/g, '$1***'],
  [/^[^\s/:@]+:[^\s@]*@(?!sha\d)/, '***@'],
  [/(:\/\/(?:(?!:\/\/)[^?\s])*\?)[^\s"']+/g, '$1***'],
  [
    new RegExp(
      String.raw`((?:${WORDS}|radiussecrets|[-_](?:key|pass))\\?["']?[ \t]*[=:][ \t]*).+`,
      'gi',
    ),
    '$1***',
  ],
  [new RegExp(String.raw`(-${WORDS}[ \t]+|\bBearer[ \t]+)\S+`, 'gi'), '$1***'],
  [/(\bpassword\s+)(?:E?'|\$)[^]*/gi, '$1***'],
];

/** Free text, without the parts that look like a password. */
export function scrub(text: string): string {
  if (SECRET_DOCUMENT.test(text)) return HIDDEN;
  return SECRET_PARTS.reduce((rest, [part, mask]) => rest.replace(part, mask), text);
}

export function exposureOf(parent: unknown, key: string, outer: Exposure): Exposure {
  if (outer === 'hidden' || !isFields(parent)) return outer;
  if (outer === 'metadata of a Secret' && key === 'annotations') return 'hidden';
  if (parent.kind === 'Secret' && key === 'metadata') return 'metadata of a Secret';
  const isVariable = key === 'value' && typeof parent.name === 'string';
  const isScalar = ['string', 'number'].includes(typeof parent[key]);
  const isSecret =
    (parent.kind === 'Secret' && (key === 'data' || key === 'stringData')) ||
    (isVariable && !HARMLESS_VARIABLE.test(String(parent.name))) ||
    (isScalar && SECRET_KEY.test(key) && !NAMES_A_SECRET.test(key)) ||
    key === 'binaryData' ||
    COPY_OF_OBJECT.test(key);
  return isSecret ? 'hidden' : 'shown';
}

/** A copy that is fit to print. A hidden map keeps its keys. */
export function conceal(value: unknown, exposure: Exposure): unknown {
  if (value === undefined) return undefined;
  if (isFields(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(
      entries.map(([key, item]) => [key, conceal(item, exposureOf(value, key, exposure))]),
    );
  }
  if (exposure === 'hidden') return HIDDEN;
  if (!Array.isArray(value)) return typeof value === 'string' ? scrub(value) : value;
  return value.map((item: unknown, at) => {
    const previous: unknown = value[at - 1];
    const followsFlag = typeof previous === 'string' && SECRET_FLAG.test(previous);
    return conceal(item, followsFlag ? 'hidden' : exposure);
  });
}
