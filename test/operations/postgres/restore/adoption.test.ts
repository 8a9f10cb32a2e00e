import { X509Certificate } from 'node:crypto';
import { merge } from '../../../../core/merge';
import { pendingChanges } from '../../../../operations/pending-changes/pending-changes';
import { reportArchives } from '../../../../operations/postgres/manage-archives/report-archives';
import { requestFrom } from '../../../../operations/postgres/restore/flags';
import { selfSigned } from '../../../../operations/secrets/certificates';
import { reviewDeployed } from '../../../../stacks/pulumi/review';
import { ownedBy } from '../../../support/cluster/api-server';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import {
  command,
  type File,
  fileWith,
  pulumiStep,
} from '../../../support/cluster/postgres/entry-points';
import { emptyCluster, promised } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import { up } from './support';

const BOOTSTRAP = { initdb: { database: 'app', owner: 'app', secret: { name: 'legacy-app' } } };
const ARCHIVE = { path: 'old', serverName: 'v2', objectStore: 'bucket' };
const IN_PLACE = { id: 'undo', mode: 'in-place', to: 'latest' };

const adopting = (settings: object = {}, adopted: object = {}): File =>
  fileWith({
    instances: 1,
    synchronous: undefined,
    roles: {},
    databases: {},
    poolers: {},
    ...settings,
    adopted: { cluster: 'legacy', archive: ARCHIVE, spec: { bootstrap: BOOTSTRAP }, ...adopted },
  });
const FILE = adopting();
const planned = (kind: string): any => FILE.plan.objects.find((object) => object.kind === kind);
const GENERATED = [
  ['Secret', 'legacy-app'],
  ['Secret', 'legacy-ca'],
  ['ServiceAccount', 'legacy'],
] as const;

/** A running Cluster that bears none of our marks, and owns what the operator made for it. */
function existing(spec: object = {}): FakeCluster {
  const k8s = emptyCluster();
  const metadata = (name: string) => ({ name, namespace: 'shop' });
  k8s.putSecret('shop/legacy-app', { username: 'app', password: 'old-password' });
  k8s.putSecret('shop/legacy-ca', { 'ca.crt': 'certificate', 'ca.key': 'key' });
  k8s.api.create({ kind: 'ServiceAccount', metadata: metadata('legacy') });
  k8s.api.create({ ...planned('ObjectStore'), metadata: metadata('bucket') });
  k8s.api.create({ ...planned('RoleBinding'), metadata: metadata('legacy-barman-cloud') });
  const cluster = k8s.api.create({
    ...planned('Cluster'),
    metadata: metadata('legacy'),
    spec: merge(planned('Cluster').spec, { inheritedMetadata: null, certificates: null, ...spec }),
  });
  for (const [kind, name] of GENERATED)
    k8s.api.patch(k8s.api.get(kind, name, 'shop'), {
      metadata: { ownerReferences: ownedBy(cluster) },
    });
  k8s.wait(10);
  return k8s;
}

/** The simulated operator restarts no pod for a plugin. */
function giveSidecar({ api }: FakeCluster): void {
  const initContainers = [{ name: 'plugin-barman-cloud' }];
  api.patch(api.get('Pod', 'legacy-1', 'shop'), { spec: { initContainers } });
}

async function adopted(): Promise<FakeCluster> {
  const k8s = existing();
  giveSidecar(k8s);
  await up(k8s, FILE);
  k8s.wait(10);
  return k8s;
}

const notices = async (k8s: FakeCluster, { plan, rendering }: File = FILE) => [
  ...(await pendingChanges(sessionOn(k8s), [plan])).notices,
  ...(await reviewDeployed(sessionOn(k8s), rendering)),
];

const inTree = (store: object = {}) => ({
  plugins: null,
  backup: {
    retentionPolicy: '30d',
    barmanObjectStore: { destinationPath: 's3://backups/old/', serverName: 'v2', ...store },
  },
});

describe('before the first apply', () => {
  test('a Cluster that the file describes is adopted, and nothing restarts', async () => {
    expect(await notices(existing({ postgresUID: 26, enablePDB: true }))).toEqual([
      'Cluster shop/legacy is adopted as orders, with its data, passwords and CA.',
    ]);
  });

  test('a restart is shown, for a field that the file adds or that it lacks', async () => {
    const resources = { requests: { memory: '1Gi' } };
    const restart = expect.stringMatching(/^downtime: Cluster shop\/legacy.*its CPU or memory/);
    expect(await notices(existing(), adopting({ resources }))).toContainEqual(restart);
    expect(await notices(existing({ resources }))).toEqual([
      expect.stringContaining('the file lacks spec.resources.requests.memory'),
      restart,
    ]);
  });

  test('a Cluster that does not exist is never started', async () => {
    const k8s = emptyCluster();
    expect(await refusalOf(notices(k8s))).toContain('no Cluster shop/legacy to adopt');
    expect(await refusalOf(run(k8s, pulumiStep(FILE)))).toContain('never started empty');
  });

  test("another database's Cluster is not taken", async () => {
    const k8s = existing();
    const labels = { 'keelson.dev/database': 'sales' };
    k8s.api.patch(k8s.pg.cluster('legacy'), { metadata: { labels } });
    expect(await refusalOf(notices(k8s))).toContain('is not the one expected');
  });

  test('a restore waits for the adoption', async () => {
    const file = adopting({ restores: [IN_PLACE] });
    expect(await refusalOf(notices(existing(), file))).toContain('has not been adopted');
  });

  test.each([
    ['ownerPassword', { bootstrap: { initdb: { secret: { name: 'theirs' } } } }, FILE],
    ['superuser', { enableSuperuserAccess: true }, FILE],
    ['adopted.serverCaSecret', { certificates: { serverCASecret: 'theirs' } }, FILE],
    ['adopted.archive.serverName', {}, adopting({}, { archive: { ...ARCHIVE, serverName: 'v3' } })],
    ['adopted.archive.serverName', inTree({ serverName: 'v1' }), FILE],
    ['adopted.archive.path', inTree({ destinationPath: 's3://backups/other' }), FILE],
    ['backup.retention', inTree(), adopting({ backup: { store: 'main', retention: '7d' } })],
  ])('a file that would change %s is refused', async (setting, spec, file) => {
    expect(await refusalOf(notices(existing(spec), file))).toContain(`orders.${setting}: gives`);
  });
});

describe('an in-tree backup', () => {
  test('is announced, and the command moves it only when told to go on', async () => {
    const k8s = existing(inTree());
    expect((await notices(k8s))[0]).toContain('it is down while its pod restarts');
    expect(await refusalOf(run(k8s, command(FILE)))).toContain('add --continue');
    expect(k8s.pg.cluster('legacy').spec.plugins).toBeUndefined();
  });

  test('moves to the plugin with its own schedules, and no others', async () => {
    const k8s = existing(inTree());
    const names = ['legacy', 'neighbour'];
    for (const name of names) {
      const spec = { cluster: { name }, method: 'barmanObjectStore', suspend: true };
      k8s.api.create({ kind: 'ScheduledBackup', metadata: { name, namespace: 'shop' }, spec });
    }
    giveSidecar(k8s);
    await run(k8s, command(FILE, {}, true));
    const { backup, plugins } = k8s.pg.cluster('legacy').spec;
    expect({ backup, plugins }).toEqual({ backup: {}, plugins: planned('Cluster').spec.plugins });
    expect(names.map((name) => k8s.api.get('ScheduledBackup', name, 'shop').spec.method)).toEqual([
      'plugin',
      'barmanObjectStore',
    ]);
  });
});

describe('once adopted', () => {
  test('in place, the Secrets and the account outlive the Cluster that owned them', async () => {
    const k8s = await adopted();
    const generated = () => GENERATED.map(([kind, name]) => k8s.api.get(kind, name, 'shop'));
    const ownerReferences = ownedBy(k8s.pg.cluster('legacy'));
    for (const object of generated()) k8s.api.patch(object, { metadata: { ownerReferences } });
    const uids = () => generated().map((object) => object?.metadata.uid);
    const before = uids();

    // The simulated operator has no default for the CA's name.
    const overrides = { Cluster: { spec: { certificates: { serverCASecret: 'legacy-ca' } } } };
    await up(k8s, adopting({ restores: [IN_PLACE], overrides }));
    expect(k8s.pg.cluster('legacy').metadata.uid).not.toBe(ownerReferences[0]!.uid);
    expect(uids()).toEqual(before);
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test('the command refuses a switch, but loads a table', async () => {
    const k8s = await adopted();
    const entry = { to: 'latest' };
    expect(await refusalOf(run(k8s, command(FILE, { entry })))).toContain('--mode in-place');
    const flags = { to: 'latest', table: ['orders'], database: 'app', rehearse: true };
    const request = requestFrom(flags, FILE.plan);
    expect(await run(k8s, command(FILE, request))).toMatchObject({ state: 'finished' });
  });

  test('a switch prolongs the CA, which the operator would no longer renew', async () => {
    const k8s = await adopted();
    const [notBefore, notAfter] = [new Date(k8s.now), new Date(k8s.now + 90 * 86_400_000)];
    const ca = await selfSigned({ commonName: 'legacy', use: 'ca', notBefore, notAfter });
    k8s.putSecret('shop/legacy-ca', { 'ca.crt': ca.certificate, 'ca.key': ca.key });

    await up(k8s, adopting({ restores: [{ id: 'undo', to: 'latest' }] }, { clientsMoved: true }));
    const old = new X509Certificate(ca.certificate);
    const now = new X509Certificate(
      atob(k8s.api.get('Secret', 'legacy-ca', 'shop').data['ca.crt']),
    );
    expect(new Date(now.validTo).getUTCFullYear()).toBe(notBefore.getUTCFullYear() + 10);
    expect([now.ca, now.checkIssued(old), now.verify(old.publicKey)]).toEqual([true, true, true]);
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test("another database's archive in the same folder is not reported as its own", async () => {
    const k8s = await adopted();
    for (const name of ['sales', 'orders-lost'])
      k8s.pg.store.set(`s3://backups/old/${name}`, k8s.pg.archive('s3://backups/old/v2'));
    const { archives } = await reportArchives(sessionOn(k8s), FILE.plan);
    expect(archives.map(({ name }) => name)).toEqual(['v2', 'orders-lost']);
  });
});
