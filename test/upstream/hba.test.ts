// Generated lines of pg_hba.conf and pg_ident.conf, read by us and by a real PostgreSQL.
// KEELSON_SEED, KEELSON_LINES and KEELSON_POSTGRES (a folder of programs) widen the search.
// The view of pg_ident.conf exists since PostgreSQL 15.
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import type { Line } from '../../upstream/postgres/auth-file';
import { type HbaRule, parseHba } from '../../upstream/postgres/hba';
import { parseIdent } from '../../upstream/postgres/ident';
import { addressBits } from '../../upstream/postgres/ip-address';
import { hbaLine, identLine } from './hba-lines';
import { freePort, LocalPostgres } from './local-postgres';

const SAMPLE = {
  seed: Number(process.env.KEELSON_SEED ?? 1),
  numRuns: Number(process.env.KEELSON_LINES ?? 5000),
};

let server: LocalPostgres;
let major: number;
let hasLdap: boolean;

beforeAll(async () => {
  server = new LocalPostgres('hba', '127.0.0.1', await freePort(), process.env.KEELSON_POSTGRES);
  await server.start();
  const ask = (sql: string) => server.admin(sql, 'postgres');
  major = Math.floor(Number(await ask('show server_version_num')) / 10_000);
  hasLdap = (await ask("select setting from pg_config where name = 'CONFIGURE'")).includes('ldap');
  if (major >= 18) {
    await ask("alter system set oauth_validator_libraries = 'one'; select pg_reload_conf()");
  }
});
afterAll(() => server.stop());

/** The view reads the file as it is now. The server goes on with the rules that it has loaded. */
async function rowsOf(file: string, view: string, lines: string[]): Promise<any[]> {
  fs.writeFileSync(path.join(server.folder, 'data', file), `${lines.join('\n')}\n\n`);
  return JSON.parse(await server.admin(`select json_agg(line) from ${view} line`, 'postgres'));
}

/** The lines on which the two sides differ. Each side maps a line's index to its reading. */
function disagreements(lines: string[], ours: Map<number, unknown>, theirs: Map<number, unknown>) {
  return lines
    .map((line, index) => ({ line, ours: ours.get(index), theirs: theirs.get(index) }))
    .filter((both) => JSON.stringify(both.ours) !== JSON.stringify(both.theirs))
    .slice(0, 20)
    .map((both) => JSON.stringify(both));
}

function readings<Entry>(lines: Line<Entry>[], describe: (entry: Entry) => unknown) {
  return new Map(lines.map(({ index, entry }) => [index, entry ? describe(entry) : 'refused']));
}

function expectBothKinds(theirs: Map<number, unknown>) {
  const refused = [...theirs.values()].filter((reading) => reading === 'refused').length;
  expect(Math.min(refused, theirs.size - refused)).toBeGreaterThan(SAMPLE.numRuns / 10);
}

const ourRule = ({ type, databases, users, address, method }: HbaRule) => [
  type,
  databases.map(({ text }) => text),
  users.map(({ text }) => text),
  address?.network ? [address.network.bits, address.network.mask] : (address?.text ?? null),
  method,
];

const theirRule = (row: any) => [
  row.type,
  row.database,
  row.user_name,
  row.netmask ? [row.address, row.netmask].map(addressBits) : row.address,
  row.auth_method,
];

test('we read each line of pg_hba.conf as PostgreSQL does', async () => {
  const lines = fc.sample(hbaLine(hasLdap), SAMPLE).flat();
  const rows = await rowsOf('pg_hba.conf', 'pg_hba_file_rules', lines);
  // Some faults leave the column "error" empty, but every one leaves "type" empty.
  const theirs = new Map(
    rows.map((row) => [row.line_number - 1, row.type ? theirRule(row) : 'refused']),
  );
  expect(disagreements(lines, readings(parseHba(lines, major), ourRule), theirs)).toEqual([]);
  expectBothKinds(theirs);
});

test('we read each line of pg_ident.conf as PostgreSQL does', async () => {
  const lines = fc.sample(identLine, SAMPLE).flat();
  const rows = await rowsOf('pg_ident.conf', 'pg_ident_file_mappings', lines);
  const theirs = new Map(
    rows.map(({ line_number, map_name, sys_name, pg_username }) => [
      line_number - 1,
      map_name === null ? 'refused' : [map_name, sys_name, pg_username],
    ]),
  );
  const ours = readings(parseIdent(lines, major), ({ map, systemUser, role }) => [
    map,
    systemUser.text,
    role.text,
  ]);
  expect(disagreements(lines, ours, theirs)).toEqual([]);
  expectBothKinds(theirs);
});
