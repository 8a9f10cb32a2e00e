import { Testing } from 'cdk8s';
import { DatabaseIdentity, type SecretRequest, secretsIn } from 'keelson';
import { createPrivateKey, createPublicKey, X509Certificate } from 'node:crypto';
import { ApiError } from '../../../operations/kubernetes/api';
import { ensureSecrets, provideSecrets, secretsAreDue } from '../../../operations/secrets/secrets';
import { FakeCluster } from '../../support/cluster/fake-cluster';

const DAY = 86_400_000;
const request = (recipe: SecretRequest['recipe'], name = 'one', namespace = 'shop') => ({
  name,
  namespace,
  recipe,
});
const PASSWORD = request({ kind: 'password', username: 'app' });
const CA = request({ kind: 'ca', commonName: 'orders.shop' });

const [ONE, SOURCE] = ['shop/one', 'far/source'];

let k8s: FakeCluster;
beforeEach(() => {
  k8s = new FakeCluster();
  k8s.api.create({ kind: 'Namespace', metadata: { name: 'shop' } });
});

const ensure = async (item: SecretRequest, config?: string) =>
  (await ensureSecrets(k8s.session, [item], () => config))[0]!;

test('a password is made once, never changes, and is never shown', async () => {
  expect(await secretsAreDue(k8s.session, [PASSWORD])).toBe(true);
  expect(k8s.api.list('Secret')).toEqual([]);
  await provideSecrets(k8s.session, [PASSWORD]);
  const made = k8s.secret(ONE);
  expect(made.type).toBe('kubernetes.io/basic-auth');
  expect(k8s.secretValues(ONE).password).toMatch(/^[0-9a-f]{48}$/);
  k8s.pass(10_000 * DAY);
  expect(await ensure(PASSWORD)).toEqual({ secret: 'shop/one', state: 'present' });
  expect(await secretsAreDue(k8s.session, [PASSWORD])).toBe(false);
  expect(k8s.secret(ONE)).toBe(made);
  expect(k8s.session.lines).toEqual(['created Secret shop/one']);
});

test('an existing password is kept, and gains its form for URIs', async () => {
  k8s.putSecret(ONE, { username: 'app', password: 'p@/:%' });
  expect((await ensure(PASSWORD)).state).toBe('updated');
  expect(k8s.secretValues(ONE)).toMatchObject({
    password: 'p@/:%',
    'uri-password': 'p%40%2F%3A%25',
  });
});

test.each([
  [{ username: 'other', password: 'p' }, 'its username is not "app"'],
  [{ username: 'app', password: '' }, 'it lacks password'],
])('the unusable Secret %j is reported and left alone', async (values, note) => {
  k8s.putSecret(ONE, values);
  const expected = { state: 'missing', note: expect.stringContaining(note) };
  expect(await ensure(PASSWORD)).toMatchObject(expected);
  expect(k8s.secretValues(ONE)).toEqual(values);
});

test('a password from config is waited for, and follows the config', async () => {
  const configured = request({ kind: 'password', username: 'app', configKey: 'owner' });
  expect((await ensure(configured)).note).toContain('pulumi config set --secret owner');
  expect((await ensure(configured, 'é@/:%')).state).toBe('created');
  expect((await ensure(configured, 'é@/:%')).note).toBeUndefined();
  expect((await ensure(configured, 'changed')).state).toBe('updated');
  expect(k8s.secretValues(ONE).password).toBe('changed');
});

test('of two runs at once, one creates the password and the other keeps it', async () => {
  const states = await Promise.all([ensure(PASSWORD), ensure(PASSWORD)]);
  expect(states.map(({ state }) => state).sort()).toEqual(['created', 'present']);
});

test('a password that changes between our read and our write wins', async () => {
  k8s.putSecret(ONE, { username: 'app', password: 'old' });
  const { patch } = k8s.session.api;
  jest.spyOn(k8s.session.api, 'patch').mockImplementationOnce((live, fields) => {
    k8s.putSecret(ONE, { username: 'app', password: 'new' });
    return patch(live, fields);
  });
  await ensure(PASSWORD);
  expect(k8s.secretValues(ONE)).toMatchObject({ password: 'new', 'uri-password': 'new' });
});

test('an API error is never read as an absent Secret', async () => {
  const get = jest.spyOn(k8s.session.api, 'get').mockRejectedValue(new ApiError(503, 'away'));
  await expect(ensure(PASSWORD)).rejects.toThrow('away');
  expect(k8s.api.list('Secret')).toEqual([]);
  get.mockRestore();
  jest.spyOn(k8s.session.api, 'get').mockRejectedValueOnce(new ApiError(503, 'away'));
  expect((await ensure(PASSWORD)).state).toBe('created');
});

test('a Secret waits for its namespace', async () => {
  const state = await ensure({ ...PASSWORD, namespace: 'later' });
  expect(state).toMatchObject({ state: 'missing', note: expect.stringContaining('namespace') });
});

test('the CA is P-256, with a common name within 64 characters for the longest names', async () => {
  const chart = Testing.chart();
  new DatabaseIdentity(chart, 'Identity', { name: 'd'.repeat(50), namespace: 'n'.repeat(63) });
  await ensure(request(secretsIn(chart).find(({ recipe }) => recipe.kind === 'ca')!.recipe));
  const { 'ca.crt': pem, 'ca.key': key } = k8s.secretValues(ONE);
  const certificate = new X509Certificate(pem!);
  expect(certificate.ca).toBe(true);
  expect(certificate.subject).toMatch(/^CN=.{1,64}$/);
  expect(certificate.publicKey.asymmetricKeyDetails).toEqual({ namedCurve: 'prime256v1' });
  expect(certificate.checkPrivateKey(createPrivateKey(key!))).toBe(true);
  expect(key).toContain('BEGIN EC PRIVATE KEY');
});

test.each([
  ['ca', CA],
  ['tls', request({ kind: 'self-signed', commonName: 'barman-cloud', use: 'server' })],
])('our %s certificate is renewed in its last year, with the same key', async (prefix, item) => {
  const first = await ensure(item);
  const old = k8s.secretValues(ONE);
  k8s.pass((3650 - 365) * DAY);
  expect((await ensure(item)).state).toBe('present');
  k8s.pass(DAY);
  expect(await secretsAreDue(k8s.session, [item])).toBe(true);
  const renewal = await ensure(item);
  expect([renewal.state, renewal.expires! > first.expires!]).toEqual(['renewed', true]);
  expect(k8s.secretValues(ONE)[`${prefix}.key`]).toBe(old[`${prefix}.key`]);
  const [before, after] = [old, k8s.secretValues(ONE)].map(
    (v) => new X509Certificate(v[`${prefix}.crt`]!),
  );
  expect(before!.verify(after!.publicKey)).toBe(true);
  expect(after!.subject).toBe(before!.subject);
  expect(after!.serialNumber).not.toBe(before!.serialNumber);
});

test("someone else's certificate is never renewed, but its end is announced", async () => {
  await ensure(CA);
  const values = k8s.secretValues(ONE);
  k8s.remove('Secret', 'one').putSecret(ONE, values);
  k8s.pass(3645 * DAY);
  const note = 'its certificate has 5 days left; renew it';
  expect(await ensure(CA)).toMatchObject({ state: 'present', note });
  k8s.pass(6 * DAY);
  expect((await ensure(CA)).note).toBe('its certificate has expired; renew it');
});

test('the admin key is an Ed25519 pair', async () => {
  await ensure(request({ kind: 'admin-key' }));
  const derived = createPublicKey(k8s.secretValues(ONE)['admin.key']!);
  expect(derived.asymmetricKeyType).toBe('ed25519');
  expect(derived.export({ type: 'spki', format: 'pem' })).toBe(k8s.secretValues(ONE)['admin.pub']);
});

describe('a copy', () => {
  const copy = request({ kind: 'copy', from: { namespace: 'far', name: 'source' }, keys: ['a'] });

  test('takes only the named keys, follows its source, and outlives it', async () => {
    expect((await ensure(copy)).note).toContain('copy of far/source');
    k8s.putSecret(SOURCE, { a: '1', private: 'key' });
    await ensure(copy);
    expect(k8s.secretValues(ONE)).toEqual({ a: '1' });
    k8s.putSecret(SOURCE, { a: '2' });
    expect((await ensure(copy)).state).toBe('updated');
    k8s.remove('Secret', 'source');
    expect((await ensure(copy)).state).toBe('present');
    expect(k8s.secretValues(ONE)).toEqual({ a: '2' });
  });

  test('has an optional key for as long as its source does', async () => {
    const from = { namespace: 'far', name: 'source' };
    const wider = request({ kind: 'copy', from, keys: ['a'], optionalKeys: ['b', 'c'] });
    k8s.putSecret(SOURCE, { a: '1', b: '2', private: 'key' });
    await ensure(wider);
    expect(k8s.secretValues(ONE)).toEqual({ a: '1', b: '2' });
    k8s.remove('Secret', 'source').putSecret(SOURCE, { a: '1', c: '3' });
    await ensure(wider);
    expect(k8s.secretValues(ONE)).toEqual({ a: '1', c: '3' });
    expect((await ensure(wider)).state).toBe('present');
  });

  test("never replaces someone else's Secret", async () => {
    k8s.putSecret(ONE, { a: 'theirs' });
    k8s.putSecret(SOURCE, { a: '1' });
    await ensure(copy);
    expect(k8s.secretValues(ONE)).toEqual({ a: 'theirs' });
  });

  test('never replaces a password that we generated under its name', async () => {
    await ensure(PASSWORD);
    const { password } = k8s.secretValues(ONE);
    k8s.putSecret(SOURCE, { password: 'other' });
    const from = { namespace: 'far', name: 'source' };
    await ensure(request({ kind: 'copy', from, keys: ['password'] }));
    expect(k8s.secretValues(ONE).password).toBe(password);
  });
});

test('a Secret that nobody provides ends the wait with the fix', async () => {
  const external = request({ kind: 'external', keys: ['a', 'b'] });
  await expect(provideSecrets(k8s.session, [external])).rejects.toThrow(
    /^MissingSecret: .*shop\/one \(create it with the keys a, b\)/,
  );
});
