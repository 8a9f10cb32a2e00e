// What PostgreSQL asks of some values beyond their type and range. pg_settings shows none of it.
import { list, nearest } from '../../core/problem';
import { TIME_ZONES } from '../generated/parameters';

/** Says what to use instead, if the value is refused. A number comes in bytes. */
type Form = (value: string) => string | undefined;

const form =
  (fits: (value: string) => boolean, fix: string): Form =>
  (value) =>
    fits(value) ? undefined : fix;

/** The items of a list such as `a, "B c"`, as PostgreSQL splits it. */
function itemsOf(text: string): string[] | undefined {
  if (text.trim() === '') return [];
  const item = /\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)/gy;
  const items = [...text.matchAll(item)];
  if (items.at(-1)?.[3] !== '') return undefined;
  return items.map(([, quoted, bare = '']) => (quoted ?? bare).toLowerCase());
}

/** `isWhole` tells the values that are allowed only by themselves. */
function listOf(words: string, isWhole: (value: string) => boolean = () => false): Form {
  const allowed = words.split(/\s+/);
  return form(
    (text) => isWhole(text) || (itemsOf(text)?.every((item) => allowed.includes(item)) ?? false),
    `use any of ${list(allowed)}, with commas between them`,
  );
}

const DATE_STYLES = [/^iso$/, /^sql$/, /^postgres/, /^german$/];
const DATE_ORDERS = [/^ymd$/, /^(dmy$|euro)/, /^(mdy$|us$|noneuro)/];

function isDateStyle(text: string): boolean {
  const items = itemsOf(text)?.filter((item) => item !== 'default');
  const known = [...DATE_STYLES, ...DATE_ORDERS];
  if (!items?.every((item) => known.some((word) => word.test(item)))) return false;
  return [DATE_STYLES, DATE_ORDERS].every(
    (words) => words.filter((word) => items.some((item) => word.test(item))).length <= 1,
  );
}

// Such as `UTC+3` or `CET-1CEST,M3.5.0,M10.5.0/3`. The first name may be empty.
const OFFSET = String.raw`[-+]?0*(?:1[0-5]\d|16[0-7]|\d\d?)(?::[0-5]?\d(?::0+)?)?(?![:\d])`;
const POSIX_ZONE = new RegExp(
  String.raw`^(?:<[^>]*>|[^-+,\d]*)${OFFSET}(?:(?:<[^>]+>|[^-+,\d]+)(?:${OFFSET})?(?:,[^,]+,[^,]+)?)?$`,
);
const LONGEST_ZONE = 255;

const zone: Form = (text) => {
  const name = text.toLowerCase().replace(/^:/, '');
  const isNamed = zones().includes(name);
  if (isNamed || (text.length <= LONGEST_ZONE && POSIX_ZONE.test(text))) return undefined;
  const meant = nearest(name, zones());
  return meant ? `did you mean "${meant}"?` : 'use a time zone such as "Europe/Paris" or "UTC"';
};

let knownZones: string[] | undefined;
const zones = (): string[] => (knownZones ??= ['localtime', ...TIME_ZONES.trim().split(/\s/)]);

const ENCODING =
  /^(abc|alt|big5|euc(cn|jis2004|jp|kr|tw)|gb18030|gbk|iso8859([1-9]|1[03-6])|johab|koi8[ru]?|latin([1-9]|10)|mskanji|muleinternal|shiftjis(2004)?|sjis|sqlascii|tcvn(5712)?|uhc|unicode|utf8|vscii|win|win(dows)?(125[0-8]|866|874|93[26]|949|950))$/;

const ONLY_FOR_CLIENTS = /^(big5|gb\w+|johab|mskanji|s(hift)?jis\d*|uhc|win(dows)?9\d\d)$/;

export const plainEncoding = (text: string): string => text.toLowerCase().replace(/[^a-z\d]/g, '');

export function isServerEncoding(text: string): boolean {
  return ENCODING.test(plainEncoding(text)) && !ONLY_FOR_CLIENTS.test(plainEncoding(text));
}

const PLPGSQL_CHECKS = listOf('shadowed_variables too_many_rows strict_multi_assignment', (text) =>
  /^(all|none)$/i.test(text),
);
const WHOLE_BANKS = form((bytes) => Number(bytes) % 2 ** 17 === 0, 'use a multiple of 128kB');
const NOT_FOR_A_SERVER = 'remove it, since only a session can set it';

const FORMS = new Map<string, Form>(
  Object.entries({
    backtrace_functions: form((text) => /^[\w, \n\t]*$/.test(text), 'list names of C functions'),
    client_encoding: form(
      (text) => ENCODING.test(plainEncoding(text)),
      'use an encoding such as "UTF8"',
    ),
    commit_timestamp_buffers: WHOLE_BANKS,
    createrole_self_grant: listOf('set inherit'),
    datestyle: form(
      isDateStyle,
      'use one of ISO, Postgres, SQL and German, and one of DMY, MDY and YMD, such as "ISO, DMY"',
    ),
    debug_io_direct: listOf('data wal wal_init'),
    default_table_access_method: form(
      (text) => /^.{1,63}$/s.test(text),
      'use a name such as "heap"',
    ),
    default_with_oids: form((value) => value === 'off', 'remove it, since tables have no OIDs'),
    io_max_concurrency: form((value) => value !== '0', 'use -1, or 1 or more'),
    log_connections: listOf('receipt authentication authorization setup_durations all', (text) =>
      /^(on|off|true|false|yes|no|1|0)$/.test(String(itemsOf(text))),
    ),
    log_timezone: zone,
    multixact_member_buffers: WHOLE_BANKS,
    multixact_offset_buffers: WHOLE_BANKS,
    notify_buffers: WHOLE_BANKS,
    'plpgsql.extra_errors': PLPGSQL_CHECKS,
    'plpgsql.extra_warnings': PLPGSQL_CHECKS,
    restrict_nonsystem_relation_kind: listOf('view foreign-table'),
    role: form((text) => text === 'none', NOT_FOR_A_SERVER),
    search_path: form(
      (text) => itemsOf(text) !== undefined,
      'list schemas with commas between them, and put a name that has a space in double quotes',
    ),
    serializable_buffers: WHOLE_BANKS,
    session_authorization: () => NOT_FOR_A_SERVER,
    subtransaction_buffers: WHOLE_BANKS,
    timezone: (text) => (/^interval\s*'[^']+'$/i.test(text) ? undefined : zone(text)),
    timezone_abbreviations: form(
      (text) => /^(Default|Australia|India)$/.test(text),
      'use one of "Default", "Australia", "India"',
    ),
    transaction_buffers: WHOLE_BANKS,
    vacuum_buffer_usage_limit: form(
      (bytes) => bytes === '0' || Number(bytes) >= 2 ** 17,
      'use 0, or 128kB or more',
    ),
    wal_consistency_checking: listOf(
      'all heap heap2 btree hash gin gist sequence spgist brin generic',
    ),
  }),
);

export function formFix(name: string, value: string | number): string | undefined {
  return FORMS.get(name)?.(String(value));
}
