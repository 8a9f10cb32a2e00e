import { render } from '../../../charts/environment/render';
import { rotatedLogin, rotatePassword } from '../../../operations/postgres/cluster/rotate-password';
import { ensureSecrets } from '../../../operations/secrets/secrets';
import { STEPS } from '../../../stacks/pulumi/steps';
import { API, environmentWith } from '../../charts/units/support';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { crash, PLAIN, shop } from '../../support/cluster/postgres/fixtures';
import { sessionOn } from '../../support/cluster/session';
import { deployWithMocks } from '../../support/pulumi-mocks';
import { newCluster, recreate, runSecrets } from './support';

const OWNER = 'shop/orders-owner';
const apps = {
  api: { ...API, database: 'orders' },
  far: { ...API, namespace: 'far', database: 'orders' },
  other: { ...API, database: 'orders', role: 'reports' },
};
const roles = { reports: { login: true } };

let k8s: FakeCluster;
beforeEach(() => void (k8s = newCluster()));
const restarted = () =>
  k8s.api
    .list('Deployment')
    .filter(({ metadata }) => metadata.generation > 1)
    .map(({ metadata }) => `${metadata.name} ${metadata.generation - 1}`);

test('an edited password reaches its URI form and its copy, and restarts its users once', async () => {
  const input = environmentWith({ roles }, { apps });
  recreate(k8s, input, 'Deployment');
  await runSecrets(k8s, input);
  expect(restarted()).toEqual([]);
  k8s.putSecret(OWNER, { password: 'by/hand' });
  await runSecrets(k8s, input);
  await runSecrets(k8s, input);
  expect(k8s.secretValues('far/far-database')).toMatchObject({ 'uri-password': 'by%2Fhand' });
  expect(restarted()).toEqual(['api 1', 'far 1']);
});

test("a password that is edited in a Secret of the user's restarts its users once", async () => {
  const input = environmentWith({ ownerPassword: { secret: 'theirs' }, roles }, { apps });
  const write = (password: string, seconds: number) => {
    const fieldsV1 = { 'f:data': { 'f:password': {} } };
    const managedFields = [{ fieldsV1, time: new Date(k8s.now + seconds * 1000).toISOString() }];
    k8s.putSecret('shop/theirs', { username: 'app', password }, { managedFields });
  };
  write('first', 0);
  await runSecrets(k8s, input);
  recreate(k8s, input, 'Deployment');
  await runSecrets(k8s, input);
  expect(restarted()).toEqual([]);
  for (const count of [1, 2]) {
    write(`edit ${count}`, count);
    await runSecrets(k8s, input);
    await runSecrets(k8s, input);
    expect(restarted()).toEqual([`api ${count}`, `far ${count}`]);
  }
});

describe('a password from config', () => {
  const input = environmentWith({ ownerPassword: { config: 'owner' }, roles }, { apps });
  const request = render(input).databases[0]!.secrets.filter(({ name }) => name === 'orders-owner');
  const ensure = async (value: string, requests = request) =>
    (await ensureSecrets(k8s.session, requests, () => value))[0]!;
  const lastWrittenBy = (manager: string) => ({
    managedFields: [{ manager, fieldsV1: { 'f:data': { 'f:password': {} } } }],
  });

  test('takes effect when it changes, in Pulumi steps that restart the application', async () => {
    const stack = await deployWithMocks(render(input));
    const step = JSON.parse(stack.get('NewPassword app-api').inputs.input);
    expect(stack.before('NewPassword app-api')).toContain('Secrets database-orders');
    recreate(k8s, input, 'Deployment');
    await ensure('first');
    expect(await STEPS.Secrets.isDue!(k8s.session, request, () => 'first')).toBe(false);
    expect(await STEPS.Secrets.isDue!(k8s.session, request, () => 'sec/ond')).toBe(true);
    await STEPS.Secrets.run(k8s.session, request, () => 'sec/ond');
    expect(k8s.secretValues(OWNER)).toMatchObject({
      password: 'sec/ond',
      'uri-password': 'sec%2Fond',
    });
    expect(await STEPS.NewPassword.isDue!(k8s.session, step, () => '')).toBe(true);
    await STEPS.NewPassword.run(k8s.session, step, () => '');
    expect(restarted()).toEqual(['api 1']);
  });

  test('does not undo an edit, until it changes', async () => {
    await ensure('first');
    k8s.putSecret(OWNER, { password: 'edited' });
    await ensure('first');
    expect((await ensure('first')).note).toContain('was edited');
    expect(k8s.secretValues(OWNER).password).toBe('edited');
    await ensure('second');
    expect(k8s.secretValues(OWNER).password).toBe('second');
  });

  test.each([
    ['keelson-operations', 'config'],
    ['kubectl-edit', 'held'],
  ])(
    'over an unmarked Secret that %s wrote, the password is the %s one',
    async (manager, wanted) => {
      k8s.putSecret(OWNER, { username: 'app', password: 'held' }, lastWrittenBy(manager));
      await ensure('config');
      await ensure('config');
      expect(k8s.secretValues(OWNER).password).toBe(wanted);
    },
  );

  test("is refused when it changes for etcd's root, which would be locked out", async () => {
    const root = [{ ...request[0]!, labels: { 'keelson.dev/etcd': 'coord' } }];
    await ensure('first', root);
    await expect(ensure('second', root)).rejects.toThrow('etcd keeps the root password');
    expect(k8s.secretValues(OWNER).password).toBe('first');
    expect((await ensure('', root)).state).toBe('missing');
  });
});

describe('rotate', () => {
  const { rendering, plan } = PLAIN;

  test('ends only when the server has the new password', async () => {
    const k8s = await shop();
    const stored = () => k8s.api.get('Secret', 'orders-role-reader', 'shop').data;
    const old = stored().password;
    await rotatePassword(sessionOn(k8s), rendering, plan, rotatedLogin(rendering, plan, 'reader'));
    expect(stored().password).not.toBe(old);
    expect(stored()['uri-password']).toBe(stored().password);
    expect(k8s.pg.serverOf(k8s.pg.cluster('orders'))!.passwords.reader).toBe(stored().password);
  });

  test('changes nothing while the primary is down', async () => {
    const k8s = await shop();
    crash(k8s);
    const before = k8s.api.get('Secret', 'orders-owner', 'shop');
    await expect(rotatePassword(sessionOn(k8s), rendering, plan, plan.owner)).rejects.toThrow(
      'no running primary',
    );
    expect(k8s.api.get('Secret', 'orders-owner', 'shop')).toBe(before);
  });

  test.each([
    [{ ownerPassword: { config: 'owner' } }, undefined, 'pulumi config set --secret owner'],
    [{ ownerPassword: { secret: 'theirs' } }, undefined, 'something else manages'],
    [{ standbyOf: { server: { host: 'a', user: 'b' } } }, undefined, "is its source's"],
    [{ roles }, 'report', 'did you mean "reports"'],
  ])('with %j and the role %s, says what to do instead', (orders, role, advice) => {
    const other = render(environmentWith(orders));
    expect(() => rotatedLogin(other, other.databases[0]!, role)).toThrow(advice);
  });
});
