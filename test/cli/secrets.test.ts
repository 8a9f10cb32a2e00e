// `keelson secrets` and `keelson rotate`, from their arguments on.
import { connect, load, loadDatabases } from '../../cli/connect';
import { main } from '../../cli/main';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { emptyCluster, PLAIN, shop } from '../support/cluster/postgres/fixtures';
import { sessionOn } from '../support/cluster/session';

jest.mock('../../cli/connect', () => ({
  load: jest.fn(),
  loadDatabases: jest.fn(),
  connect: jest.fn(),
}));

async function keelson(k8s: FakeCluster, ...words: string[]) {
  for (const loader of [load, loadDatabases])
    jest.mocked(loader).mockResolvedValue({ ...PLAIN, file: 'prod.ts' });
  jest.mocked(connect).mockResolvedValue(sessionOn(k8s) as any);
  const printed: string[] = [];
  for (const stream of ['log', 'error'] as const)
    jest.spyOn(console, stream).mockImplementation((text) => printed.push(String(text)));
  // A usage error would otherwise end Jest.
  jest.spyOn(process, 'exit').mockImplementation((code) => {
    throw new Error(`exit ${code}`);
  });
  try {
    await main(['node', 'keelson', ...words]);
    return { code: process.exitCode ?? 0, output: printed.join('\n') };
  } finally {
    process.exitCode = undefined;
    jest.restoreAllMocks();
  }
}

/** Applies the tree as far as admission lets it go. */
function applyTree(k8s: FakeCluster): FakeCluster {
  const { units } = PLAIN.rendering;
  for (const { objects } of units.filter(({ name }) => /^(admission|barman-cloud)$/.test(name)))
    for (const object of objects) k8s.api.create({ ...object, status: { availableReplicas: 1 } });
  // cert-manager makes these.
  const certificate = { 'tls.crt': 'certificate', 'tls.key': 'key' };
  for (const side of ['server', 'client'])
    k8s.putSecret(`cnpg-system/barman-cloud-${side}-tls`, certificate);
  return k8s;
}

const clusters = ({ api }: FakeCluster) => api.list('Cluster').map(({ metadata }) => metadata.name);

test('secrets starts a database whose store holds nothing', async () => {
  const k8s = applyTree(emptyCluster());
  const { code, output } = await keelson(k8s, 'secrets', 'prod');
  expect([code, output]).toEqual([0, expect.not.stringContaining('missing')]);
  expect(clusters(k8s)).toEqual(['orders']);
});

test('secrets starts none over its own archive, and prints the entry that brings it back', async () => {
  const k8s = await shop();
  k8s.api.forgetEverything();
  k8s.api.create({ kind: 'Namespace', metadata: { name: 'shop' } });
  k8s.putSecret('shop/s3-keys', { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key' });
  const { code, output } = await keelson(applyTree(k8s), 'secrets', 'prod');
  expect(output).not.toContain('missing');
  expect(output).toMatch(/databases.orders.restores:\n.*mode: 'in-place'/);
  expect(code).toBe(2);
  expect(clusters(k8s)).toEqual([]);
});

test('rotate gives the server and both keys of the Secret a new password, and prints none', async () => {
  const k8s = await shop();
  const stored = () => k8s.api.get('Secret', 'orders-owner', 'shop').data;
  const old = stored().password;
  const { code, output } = await keelson(k8s, 'rotate', 'prod', 'orders', '--yes');
  expect([code, output]).toEqual([0, expect.stringContaining('app has a new password')]);
  const { password, 'uri-password': inUri } = stored();
  expect(password).not.toBe(old);
  expect([inUri, k8s.pg.serverOf(k8s.pg.cluster('orders'))!.passwords.app]).toEqual([
    password,
    password,
  ]);
  expect(output).not.toContain(atob(password));
});
