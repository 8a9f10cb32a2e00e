import { createPrivateKey, createPublicKey, X509Certificate } from 'node:crypto';
import { Testing } from 'cdk8s';
import { DatabaseIdentity, type SecretRequest, secretsIn } from 'keelson';
import { merge } from '../../constructs/merge';
import { ApiError } from '../../operations/cluster/api';
import { secretValues } from '../../operations/cluster/live-objects';
import { ensureSecrets, provideSecrets, secretsAreDue } from '../../operations/secrets/secrets';
import type { Session } from '../../operations/session';

const DAY = 86_400_000;
const request = (recipe: SecretRequest['recipe'], name = 'one', namespace = 'shop') => ({
  name,
  namespace,
  recipe,
});
const PASSWORD = request({ kind: 'password', username: 'app' });
const CA = request({ kind: 'ca', commonName: 'orders.shop' });

/** Secrets by name, with the API server's conflicts and a clock that only the test moves. */
function fakeCluster() {
  const secrets = new Map<string, any>();
  const lines: string[] = [];
  let time = Date.UTC(2030, 0);
  let version = 0;
  const store = (object: any) => {
    const stored = merge(object, { metadata: { resourceVersion: String(++version) } });
    secrets.set(object.metadata.name, stored);
    return stored;
  };
  const api = {
    get: async ({ kind, metadata }: any) =>
      kind === 'Namespace' ? metadata.name === 'shop' || undefined : secrets.get(metadata.name),
    create: async (object: any) => {
      if (secrets.has(object.metadata.name)) throw new ApiError(409, 'exists');
      return store(object);
    },
    patch: async ({ metadata }: any, fields: any) => {
      const current = secrets.get(metadata.name);
      if (fields.metadata.resourceVersion !== current.metadata.resourceVersion) {
        throw new ApiError(409, 'modified');
      }
      return store(merge(current, fields));
    },
  };
  const clock = {
    now: () => new Date(time),
    sleep: async (seconds: number) => void (time += seconds * 1000),
  };
  const session = {
    api,
    clock,
    progress: (line: string) => lines.push(line),
  } as unknown as Session;
  return {
    api,
    session,
    secrets,
    lines,
    pass: (days: number) => (time += days * DAY),
    values: (name = 'one') => secretValues(secrets.get(name)),
    put(values: Record<string, string>, name = 'one') {
      const data = Object.entries(values).map(([key, value]) => [key, btoa(value)]);
      store({ metadata: { name }, data: Object.fromEntries(data) });
    },
    ensure: async (item: SecretRequest, config?: string) =>
      (await ensureSecrets(session, [item], () => config))[0]!,
  };
}

let cluster: ReturnType<typeof fakeCluster>;
beforeEach(() => void (cluster = fakeCluster()));

test('a password is made once, never changes, and is never shown', async () => {
  expect(await secretsAreDue(cluster.session, [PASSWORD])).toBe(true);
  expect(cluster.secrets.size).toBe(0);
  await provideSecrets(cluster.session, [PASSWORD]);
  const made = cluster.secrets.get('one');
  expect(made.type).toBe('kubernetes.io/basic-auth');
  expect(cluster.values().password).toMatch(/^[0-9a-f]{48}$/);
  cluster.pass(10_000);
  expect(await cluster.ensure(PASSWORD)).toEqual({ secret: 'shop/one', state: 'present' });
  expect(await secretsAreDue(cluster.session, [PASSWORD])).toBe(false);
  expect(cluster.secrets.get('one')).toBe(made);
  expect(cluster.lines).toEqual(['created Secret shop/one']);
});

test('an existing password is kept, and gains its form for URIs', async () => {
  cluster.put({ username: 'app', password: 'p@/:%' });
  expect((await cluster.ensure(PASSWORD)).state).toBe('updated');
  expect(cluster.values()).toMatchObject({ password: 'p@/:%', 'uri-password': 'p%40%2F%3A%25' });
});

test.each([
  [{ username: 'other', password: 'p' }, 'its username is not "app"'],
  [{ username: 'app', password: '' }, 'it lacks password'],
])('the unusable Secret %j is reported and left alone', async (values, note) => {
  cluster.put(values);
  const expected = { state: 'missing', note: expect.stringContaining(note) };
  expect(await cluster.ensure(PASSWORD)).toMatchObject(expected);
  expect(cluster.values()).toEqual(values);
});

test('a password from config is waited for, and follows the config', async () => {
  const configured = request({ kind: 'password', username: 'app', configKey: 'owner' });
  expect((await cluster.ensure(configured)).note).toContain('pulumi config set --secret owner');
  expect((await cluster.ensure(configured, 'é@/:%')).state).toBe('created');
  expect((await cluster.ensure(configured, 'é@/:%')).note).toBeUndefined();
  expect((await cluster.ensure(configured, 'changed')).state).toBe('updated');
  expect(cluster.values().password).toBe('changed');
});

test('of two runs at once, one creates the password and the other keeps it', async () => {
  const states = await Promise.all([cluster.ensure(PASSWORD), cluster.ensure(PASSWORD)]);
  expect(states.map(({ state }) => state).sort()).toEqual(['created', 'present']);
});

test('a password that changes between our read and our write wins', async () => {
  cluster.put({ username: 'app', password: 'old' });
  const { patch } = cluster.api;
  jest.spyOn(cluster.api, 'patch').mockImplementationOnce((live, fields) => {
    cluster.put({ username: 'app', password: 'new' });
    return patch(live, fields);
  });
  await cluster.ensure(PASSWORD);
  expect(cluster.values()).toMatchObject({ password: 'new', 'uri-password': 'new' });
});

test('an API error is never read as an absent Secret', async () => {
  const get = jest.spyOn(cluster.api, 'get').mockRejectedValue(new ApiError(503, 'away'));
  await expect(cluster.ensure(PASSWORD)).rejects.toThrow('away');
  expect(cluster.secrets.size).toBe(0);
  get.mockRestore();
  jest.spyOn(cluster.api, 'get').mockRejectedValueOnce(new ApiError(503, 'away'));
  expect((await cluster.ensure(PASSWORD)).state).toBe('created');
});

test('a Secret waits for its namespace', async () => {
  const state = await cluster.ensure({ ...PASSWORD, namespace: 'later' });
  expect(state).toMatchObject({ state: 'missing', note: expect.stringContaining('namespace') });
});

test('the CA is P-256, with a common name within 64 characters for the longest names', async () => {
  const chart = Testing.chart();
  new DatabaseIdentity(chart, 'Identity', { name: 'd'.repeat(50), namespace: 'n'.repeat(63) });
  await cluster.ensure(
    request(secretsIn(chart).find(({ recipe }) => recipe.kind === 'ca')!.recipe),
  );
  const { 'ca.crt': pem, 'ca.key': key } = cluster.values();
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
  const first = await cluster.ensure(item);
  const old = cluster.values();
  cluster.pass(3650 - 365);
  expect((await cluster.ensure(item)).state).toBe('present');
  cluster.pass(1);
  expect(await secretsAreDue(cluster.session, [item])).toBe(true);
  const renewal = await cluster.ensure(item);
  expect([renewal.state, renewal.expires! > first.expires!]).toEqual(['renewed', true]);
  expect(cluster.values()[`${prefix}.key`]).toBe(old[`${prefix}.key`]);
  const [before, after] = [old, cluster.values()].map(
    (v) => new X509Certificate(v[`${prefix}.crt`]!),
  );
  expect(before!.verify(after!.publicKey)).toBe(true);
  expect(after!.subject).toBe(before!.subject);
  expect(after!.serialNumber).not.toBe(before!.serialNumber);
});

test("someone else's certificate is never renewed, but its end is announced", async () => {
  await cluster.ensure(CA);
  cluster.put(cluster.values());
  cluster.pass(3645);
  const note = 'its certificate has 5 days left; renew it';
  expect(await cluster.ensure(CA)).toMatchObject({ state: 'present', note });
  cluster.pass(6);
  expect((await cluster.ensure(CA)).note).toBe('its certificate has expired; renew it');
});

test('the admin key is an Ed25519 pair', async () => {
  await cluster.ensure(request({ kind: 'admin-key' }));
  const derived = createPublicKey(cluster.values()['admin.key']!);
  expect(derived.asymmetricKeyType).toBe('ed25519');
  expect(derived.export({ type: 'spki', format: 'pem' })).toBe(cluster.values()['admin.pub']);
});

describe('a copy', () => {
  const copy = request({ kind: 'copy', from: { namespace: 'far', name: 'source' }, keys: ['a'] });

  test('takes only the named keys, follows its source, and outlives it', async () => {
    expect((await cluster.ensure(copy)).note).toContain('copy of far/source');
    cluster.put({ a: '1', private: 'key' }, 'source');
    await cluster.ensure(copy);
    expect(cluster.values()).toEqual({ a: '1' });
    cluster.put({ a: '2' }, 'source');
    expect((await cluster.ensure(copy)).state).toBe('updated');
    cluster.secrets.delete('source');
    expect((await cluster.ensure(copy)).state).toBe('present');
    expect(cluster.values()).toEqual({ a: '2' });
  });

  test('has an optional key for as long as its source does', async () => {
    const from = { namespace: 'far', name: 'source' };
    const wider = request({ kind: 'copy', from, keys: ['a'], optionalKeys: ['b', 'c'] });
    cluster.put({ a: '1', b: '2', private: 'key' }, 'source');
    await cluster.ensure(wider);
    expect(cluster.values()).toEqual({ a: '1', b: '2' });
    cluster.put({ a: '1', c: '3' }, 'source');
    await cluster.ensure(wider);
    expect(cluster.values()).toEqual({ a: '1', c: '3' });
    expect((await cluster.ensure(wider)).state).toBe('present');
  });

  test("never replaces someone else's Secret", async () => {
    cluster.put({ a: 'theirs' });
    cluster.put({ a: '1' }, 'source');
    await cluster.ensure(copy);
    expect(cluster.values()).toEqual({ a: 'theirs' });
  });

  test('never replaces a password that we generated under its name', async () => {
    await cluster.ensure(PASSWORD);
    const { password } = cluster.values();
    cluster.put({ password: 'other' }, 'source');
    const from = { namespace: 'far', name: 'source' };
    await cluster.ensure(request({ kind: 'copy', from, keys: ['password'] }));
    expect(cluster.values().password).toBe(password);
  });
});

test('a Secret that nobody provides ends the wait with the fix', async () => {
  const external = request({ kind: 'external', keys: ['a', 'b'] });
  await expect(provideSecrets(cluster.session, [external])).rejects.toThrow(
    /^MissingSecret: .*shop\/one \(create it with the keys a, b\)/,
  );
});
