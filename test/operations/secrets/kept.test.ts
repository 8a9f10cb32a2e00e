import { armor, Decrypter, generateX25519Identity, identityToRecipient } from 'age-encryption';
import { render } from '../../../charts/render';
import { program } from '../../../cli/main';
import { keepingIsDue, provideKept, provideSecretsOf } from '../../../operations/secrets/kept';
import { ensureSecrets } from '../../../operations/secrets/secrets';
import { environmentWith, problemsOf, S3 } from '../../charts/units/support';
import { deployWithMocks } from '../../support/pulumi-mocks';
import { Site } from './support';

const FOLDER = 's3://backups/prod/shop/orders';
const OWNER = 'shop/orders-owner';
const CA = 'shop/orders-ca';
const coord = {
  namespace: 'infra',
  version: '3.6.17',
  storage: '1Gi',
  tls: { kind: 'secrets', serverSecret: 'server' },
  auth: true,
  backup: { strategy: 'nightly' },
};
const ETCD = {
  commandImage: 'keelson:1',
  etcdStrategies: { nightly: { store: 'main' } },
  etcd: { coord },
};

let site: Site;
let privateKey: string;
let recoveryKey: string;
const file = (orders = {}, more = {}) => environmentWith(orders, { recoveryKey, ...more });
const planOf = (input = file()) => render(input).databases[0]!;

async function opened(name: string, key = privateKey): Promise<any> {
  const decrypter = new Decrypter();
  decrypter.addIdentity(key);
  return JSON.parse(
    await decrypter.decrypt(armor.decode(site.store.get(`${FOLDER}/${name}`)!), 'text'),
  );
}

beforeEach(async () => {
  site = new Site();
  privateKey = await generateX25519Identity();
  recoveryKey = await identityToRecipient(privateKey);
});
afterEach(() => void delete process.env.KEELSON_RECOVERY_KEY);

test("passwords, the CA and etcd's root password come back after the cluster is lost", async () => {
  const input = file({ adminKey: true, superuser: true }, ETCD);
  const names = [
    OWNER,
    CA,
    'shop/orders-superuser',
    'shop/orders-admin-key',
    'infra/coord-etcd-root',
  ];
  await site.secrets(input);
  const before = names.map((name) => site.values(name));
  expect(site.store.size).toBe(names.length);
  expect([...site.store.values(), ...site.lines].join()).not.toContain(before[0]!.password);

  site.startOver();
  process.env.KEELSON_RECOVERY_KEY = `# public key: ${recoveryKey}\n${privateKey}\n`;
  const states = await site.secrets(input);
  expect(names.map((name) => states[name].state)).toEqual(names.map(() => 'recovered'));
  expect(names.map((name) => site.values(name))).toEqual(before);
  expect(site.secret(OWNER).type).toBe('kubernetes.io/basic-auth');
  expect(site.store.size).toBe(names.length);
});

test('a file is plain age, with this content', async () => {
  await site.secrets(file());
  expect(await opened('shop.orders-owner.age')).toEqual({
    version: 1,
    namespace: 'shop',
    name: 'orders-owner',
    values: { username: 'app', password: site.values(OWNER).password },
  });
});

describe('after a loss', () => {
  let password: string | undefined;
  beforeEach(async () => {
    await site.secrets(file());
    password = site.values(OWNER).password;
    site.startOver();
  });

  test.each([
    ['no key', async () => '', 'no private key was given'],
    ['another key', generateX25519Identity, 'does not open them'],
    ['a mistyped key', async () => `${privateKey.slice(0, -4)}QQQQ`, 'does not open them'],
  ])('with %s, no door generates anything', async (_what, key, fault) => {
    process.env.KEELSON_RECOVERY_KEY = await key();
    const stored = [...site.store];
    const { state, note } = (await site.secrets(file()))[OWNER];
    expect([state, note]).toEqual(['missing', expect.stringContaining(fault)]);
    expect(note).not.toContain('AGE-SECRET');
    await expect(provideKept(site.session, planOf())).rejects.toThrow(fault);
    await expect(provideSecretsOf(site.session, planOf())).rejects.toThrow(fault);
    await ensureSecrets(site.session, planOf().secrets);
    expect([site.secret(OWNER), site.secret(CA), [...site.store]]).toEqual([
      undefined,
      undefined,
      stored,
    ]);
  });

  test('a store that cannot be read is not taken for an empty one', async () => {
    site.storeIsDown = true;
    expect((await site.secrets(file()))[OWNER].note).toContain('cannot be reached');
    expect(site.secret(OWNER)).toBeUndefined();
  });

  test('the printed consent makes new ones, and the old files stay', async () => {
    const printed = /"keelson secrets (.*)"/.exec((await site.secrets(file()))[OWNER].note)![1]!;
    const command = program().commands.find((item) => item.name() === 'secrets')!;
    expect(command.parseOptions(printed.split(' '))).toEqual({ operands: ['prod'], unknown: [] });
    expect((await site.secrets(file(), ...command.opts().replaceLost))[OWNER].state).toBe(
      'created',
    );
    expect((await opened('shop.orders-owner.age')).values.password).toBe(
      site.values(OWNER).password,
    );
    const old = [...site.store.keys()].find((path) => path.includes('orders-owner.replaced-'))!;
    expect((await opened(old.slice(FOLDER.length + 1))).values.password).toBe(password);
  });
});

test('a new role, and Secrets from before the key, are stored without the private key', async () => {
  await site.secrets(file({}, { recoveryKey: undefined }));
  const { password } = site.values(OWNER);
  expect(site.storeCalls).toBe(0);
  await site.secrets(file());
  await site.secrets(file({ roles: { reports: { login: true } } }));
  expect((await opened('shop.orders-owner.age')).values.password).toBe(password);
  expect((await opened('shop.orders-role-reports.age')).values.username).toBe('reports');
});

test('the store follows a password, a renewal, the key and the bucket, and is else left alone', async () => {
  const follows = async (input: unknown) => {
    expect(await keepingIsDue(site.session, planOf(input))).toBe(true);
    await provideKept(site.session, planOf(input));
    expect(await keepingIsDue(site.session, planOf(input))).toBe(false);
  };
  await follows(file());
  site.storeIsDown = true;
  await provideKept(site.session, planOf());
  site.storeIsDown = false;

  site.put(OWNER, { password: 'edited' });
  await follows(file());
  expect((await opened('shop.orders-owner.age')).values.password).toBe('edited');

  const certificate = site.values(CA)['ca.crt'];
  site.session.clock.now = () => new Date(Date.now() + 3400 * 86_400_000);
  await follows(file());
  expect(site.values(CA)['ca.crt']).not.toBe(certificate);
  expect((await opened('shop.orders-ca.age')).values).toEqual(site.values(CA));

  const next = await generateX25519Identity();
  recoveryKey = await identityToRecipient(next);
  await follows(file());
  expect((await opened('shop.orders-owner.age', next)).values.password).toBe('edited');

  await follows(file({}, { stores: { main: { ...S3, bucket: 'moved' } } }));
  expect([...site.store.keys()]).toContain('s3://moved/prod/shop/orders/shop.orders-ca.age');
});

test('keelson secrets puts back a file that was deleted from the store', async () => {
  await site.secrets(file());
  site.store.clear();
  await site.secrets(file());
  expect((await opened('shop.orders-ca.age')).values).toEqual(site.values(CA));
});

test('Pulumi asks the store after its keys are there, and before any restore or Cluster', async () => {
  const stack = await deployWithMocks(render(file()));
  expect(stack.before('KeptSecrets database-orders')).toContain('Secrets database-orders');
  expect(stack.before('Restore database-orders')).toContain('KeptSecrets database-orders');
});

describe('the setting', () => {
  const problems = (more: object, orders = {}) => problemsOf(() => render(file(orders, more)));

  test('when left out, the loss is named; false accepts it', () => {
    expect(problems({ recoveryKey: undefined })).toEqual([
      {
        path: 'recoveryKey',
        warning: true,
        message: expect.stringContaining('CA of "orders" would be lost'),
      },
    ]);
    expect(problems({ recoveryKey: false })).toEqual([]);
    expect(problems({ recoveryKey: undefined }, { backup: false })).toEqual([]);
  });

  test('a generated root password with backups needs it', () => {
    const refusals = (key: unknown, more = {}) =>
      problems({ ...ETCD, recoveryKey: key, etcd: { coord: { ...coord, ...more } } })
        .filter(({ warning }) => !warning)
        .map(({ path }) => path);
    expect([refusals(undefined), refusals(false)]).toEqual([
      ['etcd.coord.auth'],
      ['etcd.coord.auth'],
    ]);
    expect(refusals(recoveryKey)).toEqual([]);
    expect(refusals(false, { backup: false })).toEqual([]);
    expect(refusals(false, { auth: { rootPassword: { config: 'root' } } })).toEqual([]);
  });

  test('a private key is refused, and not quoted', () => {
    const [{ message } = { message: '' }] = problems({ recoveryKey: privateKey });
    expect(message).toContain('is a private key');
    expect(message).not.toContain('AGE-SECRET');
  });
});
