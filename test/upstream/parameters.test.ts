// Compares what Keelson makes of parameters with what a real server does. To try another major,
// set KEELSON_POSTGRES_BIN to its bin/ folder.
import * as fs from 'node:fs';
import fc from 'fast-check';
import { MAJORS } from '../../upstream/generated/parameters';
import {
  catalogueOf,
  type Definition,
  definitionOf,
  type Version,
} from '../../upstream/postgres/parameter-catalogue';
import { parameterFault } from '../../upstream/postgres/parameter-faults';
import { readNumber } from '../../upstream/postgres/parameter-values';
import { freePort, LocalPostgres } from './local-postgres';

const SEED = Number(process.env.KEELSON_SEED ?? 1);
const ROUNDS = 120;

/** The operator keeps these to itself, so Keelson refuses them whatever their value. */
const OF_THE_OPERATOR =
  /^(recovery_target\w*|primary_\w+|log_destination|synchronous_standby_names|synchronized_standby_slots|temp_tablespaces|ssl|bonjour|\w+_file|data_directory)$/;

/** The answer depends on the machine or on a database's contents, or else on being in a session. */
const OF_THE_MACHINE =
  /^(lc_\w+|max_stack_depth|huge_page_size|default_(tablespace|text_search_config|table_access_method)|transaction_(isolation|read_only|deferrable)|role|session_authorization|log_statement_stats)$/;

/** The images have these, and the server here may have been built without. */
const OF_THE_BUILD = /^(lz4|zstd|io_uring|clone)$/i;

let server: LocalPostgres;
let version: Version;
let file: string;

const ask = async (sql: string) => JSON.parse(await server.admin(sql, 'postgres'));
const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

beforeAll(async () => {
  server = new LocalPostgres(
    'parameters',
    '127.0.0.1',
    await freePort(),
    process.env.KEELSON_POSTGRES_BIN,
  );
  file = `${server.folder}/tried.conf`;
  await server.start(`shared_preload_libraries = 'auto_explain,pg_stat_statements,pg_prewarm,pg_trgm,plpgsql'
    include_if_exists = '${file}'`);
  const number: number = await ask('SHOW server_version_num');
  version = { major: Math.floor(number / 10_000), minor: number % 10_000 };
});
afterAll(() => server.stop());

type Line = readonly [name: string, value: string];

/**
 * The server judges only the last line of each name, and has one error for a value that is
 * invalid and one that needs a restart. A new session tells those apart by `pending_restart`.
 */
async function accepted(lines: readonly Line[]): Promise<boolean[]> {
  fs.writeFileSync(file, lines.map(([name, value]) => `${name} = ${quoted(value)}\n`).join(''));
  return ask(`CREATE TEMP TABLE tried AS SELECT * FROM pg_file_settings WHERE sourcefile = '${file}';
    SELECT json_agg(error IS NULL OR coalesce(pending_restart, false) ORDER BY tried.sourceline)
    FROM tried LEFT JOIN pg_settings known ON lower(known.name) = lower(tried.name)`);
}

const takes = ([name, value]: Line) => {
  const fault = parameterFault(name, value, version);
  return !fault || fault.warning === true;
};

const oneOf = (words: string) => fc.constantFrom(...words.split('|'));
const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((all) => all.join(''));
const anyCase = (words: fc.Arbitrary<string>) =>
  fc.oneof(
    words,
    words.map((word) => word.toUpperCase()),
  );

const SPACE = oneOf('|||| |\t');
const AMOUNT = fc.oneof(
  fc.nat(70).map(String),
  fc.nat().map(String),
  fc.nat(99_999).map((amount) => String(amount / 100)),
  oneOf(
    '0|1|0.5|1.5|2.5|.5|5.|010|08|010.5|0x10|0X1f|0x|0x1.8|0x1.8p2|0x1p4|1e2|1E-2|1e|1e400|1e-400|1_000|1,5|inf|nan|many|',
  ),
);
const UNIT = oneOf('|||||||B|kB|MB|GB|TB|us|ms|s|min|h|d|KB|mb|Mi|sec|m|S|mins|MB x');
const NUMBER = joined(SPACE, oneOf('||||-|+'), AMOUNT, SPACE, UNIT, SPACE);

const everyDefinition = MAJORS.flatMap((major) => [...catalogueOf(major).values()]);
const ENUM_WORDS = [...new Set(everyDefinition.flatMap(({ meanings }) => [...meanings.keys()]))];
const BOOLEAN = anyCase(
  oneOf('on|o|of|off|offf|t|tru|true|f|fals|y|ye|yes|n|no|1|0|2|01| on|on ||enabled'),
);
const listOf = (words: string) =>
  fc
    .tuple(fc.array(anyCase(oneOf(words)), { maxLength: 3 }), oneOf(',|, |, | '))
    .map(([items, comma]) => items.join(comma));
const ZONE = fc.oneof(
  anyCase(
    oneOf(
      'UTC|Europe/Paris|Europe/Pariss|US/Eastern|Etc/GMT+3|Asia/Kolkata|PST|CET|IST|Z|Paris||:UTC|UTC ',
    ),
  ),
  joined(
    oneOf('|UTC|<+03>|EST'),
    oneOf('|+|-'),
    oneOf('0|3|05:30|5.5|167|168|3:61'),
    oneOf('||EDT|EDT4|EDT,M3.2.0,M11.1.0|,'),
  ),
);
const TEXTS: Record<string, fc.Arbitrary<string>> = {
  client_encoding: anyCase(
    oneOf('UTF8|utf-8|unicode|latin1|latin11|ISO_8859_5|win1252|windows-1251|sjis|ascii|utf16|'),
  ),
  datestyle: listOf(
    'iso|sql|postgres|postgresql|german|dmy|mdy|ymd|european|us|noneuropean|default|"iso"|british|',
  ),
  log_connections: fc.oneof(
    BOOLEAN,
    listOf('receipt|authentication|authorization|setup_durations|all|on|none'),
  ),
  log_timezone: ZONE,
  timezone: ZONE,
  timezone_abbreviations: oneOf('Default|India|Australia|default|Europe|'),
};
const OTHER_TEXT = listOf(
  'all|none|set|inherit|data|wal|view|foreign-table|heap|btree|too_many_rows|$user|"a b"|"a|',
);

function valuesOf({ name, type, least, most, meanings }: Definition): fc.Arbitrary<string> {
  if (type === 'bool') return BOOLEAN;
  if (type === 'string') return TEXTS[name] ?? OTHER_TEXT;
  if (type === 'enum') {
    const words = fc.oneof(
      fc.constantFrom(...meanings.keys()),
      fc.constantFrom(...ENUM_WORDS),
      BOOLEAN,
    );
    return anyCase(words).filter((word) => !OF_THE_BUILD.test(word));
  }
  // Near the most processes, the limit is on the sum of several parameters.
  const top = most === 2 ** 18 - 1 ? 200_000 : most;
  return fc.oneof(
    { arbitrary: NUMBER, weight: 4 },
    fc.constantFrom(least - 1, least, top, most + 1).map(String),
  );
}

test('the catalogue has what the server lists', async () => {
  const rows: any[] = await ask('SELECT json_agg(s) FROM pg_settings s');
  const sorted = (values: readonly string[]) =>
    values.filter((value) => !OF_THE_BUILD.test(value)).sort();
  const ours = rows.map(({ name }) => {
    const { context, type, unit, least, most, listed = [] } = definitionOf(name, version) ?? {};
    return [name, context, type, unit, least, most, sorted(listed)];
  });
  expect(ours).toEqual(
    rows.map((row) => [
      row.name,
      row.context,
      row.vartype,
      row.unit ?? '',
      Number(row.min_val),
      Number(row.max_val),
      sorted(row.enumvals ?? []),
    ]),
  );
  const otherDefault = rows.filter(({ name, source, boot_val }) => {
    const { standard } = definitionOf(name, version)!;
    return (
      source === 'default' && !OF_THE_MACHINE.test(name) && (standard ?? boot_val) !== boot_val
    );
  });
  expect(otherDefault).toEqual([]);
});

test('we know the names that the server knows, of all that any major has', async () => {
  const known = everyDefinition.map(({ name }) => name).filter((name) => !name.includes('.'));
  const names = [
    ...new Set(known),
    'sort_mem',
    'vacuum_mem',
    'Work_Mem',
    'wal_keep_segments',
    'work_me',
  ];
  fs.writeFileSync(file, names.map((name) => `${name} = ''\n`).join(''));
  const unknown = await ask(
    `SELECT json_agg(name ORDER BY sourceline) FROM pg_file_settings WHERE error LIKE 'unrecognized%'`,
  );
  expect(names.filter((name) => !definitionOf(name, version))).toEqual(unknown);
});

test('we take the values that the server takes', async () => {
  const loaded: string[] = await ask('SELECT json_agg(lower(name)) FROM pg_settings');
  const definitions = [...catalogueOf(version.major).values()].filter(
    ({ name }) =>
      (name.includes('.') ? loaded.includes(name) : definitionOf(name, version)) &&
      !OF_THE_OPERATOR.test(name) &&
      !OF_THE_MACHINE.test(name),
  );
  const samples = definitions.map((definition, at) =>
    fc.sample(valuesOf(definition), { seed: SEED + at, numRuns: ROUNDS }),
  );
  const disagreements = new Set<string>();
  let taken = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const lines = definitions.map(({ name }, at): Line => [name, samples[at]![round]!]);
    const verdicts = await accepted(lines);
    taken += verdicts.filter(Boolean).length;
    for (const [at, line] of lines.entries()) {
      if (takes(line) !== verdicts[at])
        disagreements.add(`${JSON.stringify(line)}: the server says ${verdicts[at]}`);
    }
  }
  expect([...disagreements].sort()).toEqual([]);
  expect(taken / (ROUNDS * definitions.length)).toBeGreaterThan(0.2);
});

test.each(['work_mem', 'effective_cache_size', 'lock_timeout', 'geqo_pool_size'])(
  'we read the number that the server reads for %s',
  async (name) => {
    const values = fc
      .sample(NUMBER, { seed: SEED, numRuns: 2000 })
      .filter((value) => takes([name, value]));
    const read = await ask(`CREATE FUNCTION pg_temp.read(value text) RETURNS numeric AS $$
        SELECT set_config('${name}', value, true);
        SELECT setting::numeric FROM pg_settings WHERE name = '${name}' $$ LANGUAGE sql;
      SELECT json_agg(pg_temp.read(value)) FROM json_array_elements_text(${quoted(JSON.stringify(values))})`);
    const definition = definitionOf(name, version)!;
    expect(values.length).toBeGreaterThan(50);
    expect(values.map((value) => [value, readNumber(definition, value)])).toEqual(
      values.map((value, at) => [value, read[at]]),
    );
  },
);
