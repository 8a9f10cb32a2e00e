import { armor, Decrypter, generateX25519Identity, identityToRecipient } from 'age-encryption';
import { render } from '../../../charts/environment/render';
import { program } from '../../../cli/main';
import { keepingIsDue, provideKept, provideSecretsOf } from '../../../operations/secrets/kept';
import { ensureSecrets } from '../../../operations/secrets/secrets';
import { environmentWith, problemsOf, S3 } from '../../charts/units/support';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { deployWithMocks } from '../../support/pulumi-mocks';
import { newCluster, runSecrets, startOver } from './support';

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

let k8s: FakeCluster;
let privateKey: string;
let recoveryKey: string;
const file = (orders = {}, more = {}) => environmentWith(orders, { recoveryKey, ...more });
const planOf = (input = file()) => render(input).databases[0]!;

async function opened(name: string, key = privateKey): Promise<any> {
  const decrypter = new Decrypter();
  decrypter.addIdentity(key);
  return JSON.parse(
    await decrypter.decrypt(armor.decode(k8s.stubs.files.get(`${FOLDER}/${name}`)!), 'text'),
  );
}

beforeEach(async () => {
  k8s = newCluster();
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
  await runSecrets(k8s, input);
  const before = names.map((name) => k8s.secretValues(name));
  expect(k8s.stubs.files.size).toBe(names.length);
  expect([...k8s.stubs.files.values(), ...k8s.session.lines].join()).not.toContain(
    before[0]!.password,
  );

  startOver(k8s);
  process.env.KEELSON_RECOVERY_KEY = `# public key: ${recoveryKey}\n${privateKey}\n`;
  const states = await runSecrets(k8s, input);
  expect(names.map((name) => states[name].state)).toEqual(names.map(() => 'recovered'));
  expect(names.map((name) => k8s.secretValues(name))).toEqual(before);
  expect(k8s.secret(OWNER).type).toBe('kubernetes.io/basic-auth');
  expect(k8s.stubs.files.size).toBe(names.length);
});

test('a file is plain age, with this content', async () => {
  await runSecrets(k8s, file());
  expect(await opened('shop.orders-owner.age')).toEqual({
    version: 1,
    namespace: 'shop',
    name: 'orders-owner',
    values: { username: 'app', password: k8s.secretValues(OWNER).password },
  });
});

describe('after a loss', () => {
  let password: string | undefined;
  beforeEach(async () => {
    await runSecrets(k8s, file());
    password = k8s.secretValues(OWNER).password;
    startOver(k8s);
  });

  test.each([
    ['no key', async () => '', 'no private key was given'],
    ['another key', generateX25519Identity, 'does not open them'],
    ['a mistyped key', async () => `${privateKey.slice(0, -4)}QQQQ`, 'does not open them'],
  ])('with %s, no entry point generates anything', async (_what, key, fault) => {
    process.env.KEELSON_RECOVERY_KEY = await key();
    const stored = [...k8s.stubs.files];
    const { state, note } = (await runSecrets(k8s, file()))[OWNER];
    expect([state, note]).toEqual(['missing', expect.stringContaining(fault)]);
    expect(note).not.toContain('AGE-SECRET');
    await expect(provideKept(k8s.session, planOf())).rejects.toThrow(fault);
    await expect(provideSecretsOf(k8s.session, planOf())).rejects.toThrow(fault);
    await ensureSecrets(k8s.session, planOf().secrets);
    expect([k8s.secret(OWNER), k8s.secret(CA), [...k8s.stubs.files]]).toEqual([
      undefined,
      undefined,
      stored,
    ]);
  });

  test('a store that cannot be read is not taken for an empty one', async () => {
    k8s.stubs.storeIsDown = true;
    expect((await runSecrets(k8s, file()))[OWNER].note).toContain('cannot be reached');
    expect(k8s.secret(OWNER)).toBeUndefined();
  });

  test('the printed consent makes new ones, and the old files stay', async () => {
    const printed = /"keelson secrets (.*)"/.exec((await runSecrets(k8s, file()))[OWNER].note)![1]!;
    const command = program().commands.find((item) => item.name() === 'secrets')!;
    expect(command.parseOptions(printed.split(' '))).toEqual({ operands: ['prod'], unknown: [] });
    expect((await runSecrets(k8s, file(), ...command.opts().replaceLost))[OWNER].state).toBe(
      'created',
    );
    expect((await opened('shop.orders-owner.age')).values.password).toBe(
      k8s.secretValues(OWNER).password,
    );
    const old = [...k8s.stubs.files.keys()].find((path) =>
      path.includes('orders-owner.replaced-'),
    )!;
    expect((await opened(old.slice(FOLDER.length + 1))).values.password).toBe(password);
  });
});

test('a new role, and Secrets from before the key, are stored without the private key', async () => {
  await runSecrets(k8s, file({}, { recoveryKey: undefined }));
  const { password } = k8s.secretValues(OWNER);
  expect(k8s.stubs.storeCalls).toBe(0);
  await runSecrets(k8s, file());
  await runSecrets(k8s, file({ roles: { reports: { login: true } } }));
  expect((await opened('shop.orders-owner.age')).values.password).toBe(password);
  expect((await opened('shop.orders-role-reports.age')).values.username).toBe('reports');
});

test('the store follows a password, a renewal, the key and the bucket, and is else left alone', async () => {
  const follows = async (input: unknown) => {
    expect(await keepingIsDue(k8s.session, planOf(input))).toBe(true);
    await provideKept(k8s.session, planOf(input));
    expect(await keepingIsDue(k8s.session, planOf(input))).toBe(false);
  };
  await follows(file());
  k8s.stubs.storeIsDown = true;
  await provideKept(k8s.session, planOf());
  k8s.stubs.storeIsDown = false;

  k8s.putSecret(OWNER, { password: 'edited' });
  await follows(file());
  expect((await opened('shop.orders-owner.age')).values.password).toBe('edited');

  const certificate = k8s.secretValues(CA)['ca.crt'];
  k8s.now += 3400 * 86_400_000;
  await follows(file());
  expect(k8s.secretValues(CA)['ca.crt']).not.toBe(certificate);
  expect((await opened('shop.orders-ca.age')).values).toEqual(k8s.secretValues(CA));

  const next = await generateX25519Identity();
  recoveryKey = await identityToRecipient(next);
  await follows(file());
  expect((await opened('shop.orders-owner.age', next)).values.password).toBe('edited');

  await follows(file({}, { stores: { main: { ...S3, bucket: 'moved' } } }));
  expect([...k8s.stubs.files.keys()]).toContain('s3://moved/prod/shop/orders/shop.orders-ca.age');
});

test('keelson secrets puts back a file that was deleted from the store', async () => {
  await runSecrets(k8s, file());
  k8s.stubs.files.clear();
  await runSecrets(k8s, file());
  expect((await opened('shop.orders-ca.age')).values).toEqual(k8s.secretValues(CA));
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
        message: expect.stringContaining('CAs would be lost'),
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
