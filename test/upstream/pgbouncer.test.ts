// Our reading of a Pooler's parameters, against a real PgBouncer. KEELSON_SEED widens the search.
import * as fs from 'node:fs';
import fc from 'fast-check';
import { catalogue } from '../../scripts/pgbouncer/catalogue';
import { starts } from '../../scripts/pgbouncer/program';
import { parameterFault } from '../../upstream/cnpg/pgbouncer';
import { PGBOUNCER_PARAMETERS } from '../../upstream/generated/pgbouncer';
import { run, scratchFolder, succeeding } from '../support/process';

const SAMPLE = { seed: Number(process.env.KEELSON_SEED ?? 1), numRuns: 400 };

const folder = scratchFolder();
const [key, certificate] = [`${folder}/key`, `${folder}/certificate`];

/** What the operator gives every PgBouncer. */
const OPERATORS = {
  client_tls_sslmode: 'prefer',
  client_tls_key_file: key,
  client_tls_cert_file: certificate,
  client_tls_ca_file: certificate,
  server_tls_sslmode: 'verify-ca',
  server_tls_ca_file: certificate,
};

beforeAll(async () => {
  const request = 'req -x509 -nodes -subj /CN=local -newkey ec -pkeyopt ec_paramgen_curve:P-256';
  await succeeding(run('openssl', [...request.split(' '), '-keyout', key, '-out', certificate]));
  fs.chmodSync(folder, 0o755);
  fs.chmodSync(key, 0o644);
});
afterAll(() => fs.rmSync(folder, { recursive: true }));

const of = (words: string) => fc.constantFrom(...words.split(' '));
const number = fc.oneof(
  of('0 1 30 500 1.5 010 0x1F +5 -1 1e3'),
  of('lots on true 30s 1min 4kB 1,000 1_000 08 0x .5 5. -0 -0.5 1e 1e999 inf 0b1 "5" 5;a'),
  fc.constantFrom('', ' 7 ', '7 7', '7 # a'),
);
const protocols = fc
  .array(fc.oneof(of('secure all TLSv1.2 tlsv1.3 !tlsv1'), of('tlsv1.3 tlsv1.4 sslv3 1.2')), {
    maxLength: 3,
  })
  .chain((items) => fc.constantFrom(',', ':', ', ', ' ').map((comma) => items.join(comma)));

// Only OpenSSL can judge ciphers, and the lab's PgBouncer is too old for LDAP.
const setting = fc.oneof(
  ...Object.entries(PGBOUNCER_PARAMETERS)
    .filter(([name]) => !name.endsWith('_ciphers'))
    .map(([name, { values }]) => {
      const choice =
        values && of(`${values.filter((one) => one !== 'ldap').join(' ')} MD5 Require on`);
      const value = name === 'server_tls_protocols' ? protocols : (choice ?? number);
      const weight = value === number ? 1 : 6;
      return { weight, arbitrary: value.map((text) => [name, text] as const) };
    }),
);

test('we refuse the values with which PgBouncer does not start, and no others', async () => {
  const generated = fc.sample(fc.array(setting, { minLength: 1, maxLength: 2 }), SAMPLE);
  const outcomes = [];
  for (const parameters of [
    { auth_type: 'cert', client_tls_sslmode: 'verify-full' },
    ...generated.map((pairs) => Object.fromEntries(pairs)),
  ]) {
    const ours = Object.keys(parameters).every((name) => !parameterFault(parameters, name));
    outcomes.push({ parameters, ours, theirs: await starts({ ...OPERATORS, ...parameters }) });
  }
  expect(outcomes.filter(({ ours, theirs }) => ours !== theirs)).toEqual([]);
  const started = outcomes.filter(({ theirs }) => theirs).length;
  expect(Math.min(started, outcomes.length - started)).toBeGreaterThan(SAMPLE.numRuns / 5);
});

test('the catalogue is what the script would write', async () => {
  expect((await catalogue()).parameters).toEqual(PGBOUNCER_PARAMETERS);
});
