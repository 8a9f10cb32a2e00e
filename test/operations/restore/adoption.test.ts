import { X509Certificate } from 'node:crypto';
import { merge } from '../../../constructs/merge';
import { reportArchives } from '../../../operations/archive-report';
import { survey } from '../../../operations/restore/survey';
import { selfSigned } from '../../../operations/secrets/certificates';
import { reviewDeployed } from '../../../stacks/pulumi/review';
import { ownedBy } from '../../support/cluster/api-server';
import {
  command,
  type File,
  fileWith,
  pulumiStep,
} from '../../support/cluster/postgres/entry-points';
import { sessionOn } from '../../support/cluster/postgres/session';
import {
  emptyWorld,
  promised,
  putSecret,
  refusalOf,
  run,
} from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import { up } from './support';

const BOOTSTRAP = { initdb: { database: 'app', owner: 'app', secret: { name: 'legacy-app' } } };
const ARCHIVE = { path: 'old', serverName: 'v2', objectStore: 'bucket' };
const IN_PLACE = { id: 'undo', mode: 'in-place', to: 'latest' };

const adopting = (settings: object = {}, adopted: object = {}): File =>
  fileWith({
    instances: 1,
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
function existing(spec: object = {}): World {
  const world = emptyWorld();
  const metadata = (name: string) => ({ name, namespace: 'shop' });
  putSecret(world, 'legacy-app', { username: 'app', password: 'old-password' });
  putSecret(world, 'legacy-ca', { 'ca.crt': 'certificate', 'ca.key': 'key' });
  world.api.create({ kind: 'ServiceAccount', metadata: metadata('legacy') });
  world.api.create({ ...planned('ObjectStore'), metadata: metadata('bucket') });
  world.api.create({ ...planned('RoleBinding'), metadata: metadata('legacy-barman-cloud') });
  const cluster = world.api.create({
    ...planned('Cluster'),
    metadata: metadata('legacy'),
    spec: merge(planned('Cluster').spec, { inheritedMetadata: null, certificates: null, ...spec }),
  });
  for (const [kind, name] of GENERATED)
    world.api.patch(world.api.get(kind, name, 'shop'), {
      metadata: { ownerReferences: ownedBy(cluster) },
    });
  world.wait(10);
  return world;
}

/** The simulated operator restarts no pod for a plugin. */
function giveSidecar({ api }: World): void {
  const initContainers = [{ name: 'plugin-barman-cloud' }];
  api.patch(api.get('Pod', 'legacy-1', 'shop'), { spec: { initContainers } });
}

async function adopted(): Promise<World> {
  const world = existing();
  giveSidecar(world);
  await up(world, FILE);
  world.wait(10);
  return world;
}

const notices = async (world: World, { plan, rendering }: File = FILE) => [
  ...(await survey(sessionOn(world), [plan])).notices,
  ...(await reviewDeployed(sessionOn(world), rendering)),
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
    const restart = expect.stringMatching(/^downtime: Cluster shop\/legacy.*resources/);
    expect(await notices(existing(), adopting({ resources }))).toContainEqual(restart);
    expect(await notices(existing({ resources }))).toEqual([
      expect.stringContaining('the file lacks spec.resources.requests.memory'),
      restart,
    ]);
  });

  test('a Cluster that does not exist is never started', async () => {
    const world = emptyWorld();
    expect(await refusalOf(notices(world))).toContain('no Cluster shop/legacy to adopt');
    expect(await refusalOf(run(world, pulumiStep(FILE)))).toContain('never started empty');
  });

  test("another database's Cluster is not taken", async () => {
    const world = existing();
    const labels = { 'keelson.dev/database': 'sales' };
    world.api.patch(world.cluster('legacy'), { metadata: { labels } });
    expect(await refusalOf(notices(world))).toContain('is not the one expected');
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
    const world = existing(inTree());
    expect((await notices(world))[0]).toContain('it is down while its pod restarts');
    expect(await refusalOf(run(world, command(FILE)))).toContain('add --continue');
    expect(world.cluster('legacy').spec.plugins).toBeUndefined();
  });

  test('moves to the plugin with its own schedules, and no others', async () => {
    const world = existing(inTree());
    const names = ['legacy', 'neighbour'];
    for (const name of names) {
      const spec = { cluster: { name }, method: 'barmanObjectStore', suspend: true };
      world.api.create({ kind: 'ScheduledBackup', metadata: { name, namespace: 'shop' }, spec });
    }
    giveSidecar(world);
    await run(world, command(FILE, {}, true));
    const { backup, plugins } = world.cluster('legacy').spec;
    expect({ backup, plugins }).toEqual({ backup: {}, plugins: planned('Cluster').spec.plugins });
    expect(names.map((name) => world.api.get('ScheduledBackup', name, 'shop').spec.method)).toEqual(
      ['plugin', 'barmanObjectStore'],
    );
  });
});

describe('once adopted', () => {
  test('in place, the Secrets and the account outlive the Cluster that owned them', async () => {
    const world = await adopted();
    const generated = () => GENERATED.map(([kind, name]) => world.api.get(kind, name, 'shop'));
    const ownerReferences = ownedBy(world.cluster('legacy'));
    for (const object of generated()) world.api.patch(object, { metadata: { ownerReferences } });
    const uids = () => generated().map((object) => object?.metadata.uid);
    const before = uids();

    // The simulated operator has no default for the CA's name.
    const overrides = { Cluster: { spec: { certificates: { serverCASecret: 'legacy-ca' } } } };
    await up(world, adopting({ restores: [IN_PLACE], overrides }));
    expect(world.cluster('legacy').metadata.uid).not.toBe(ownerReferences[0]!.uid);
    expect(uids()).toEqual(before);
    expect(world.rows()).toEqual(promised(world));
  });

  test('the command refuses a switch, but loads a table', async () => {
    const world = await adopted();
    const entry = { to: 'latest' };
    expect(await refusalOf(run(world, command(FILE, { entry })))).toContain('--mode in-place');
    const table = { name: 'orders', database: 'app' };
    expect(await run(world, command(FILE, { entry, table }))).toMatchObject({ state: 'finished' });
  });

  test('a switch prolongs the CA, which the operator would no longer renew', async () => {
    const world = await adopted();
    const [notBefore, notAfter] = [new Date(world.now), new Date(world.now + 90 * 86_400_000)];
    const ca = await selfSigned({ commonName: 'legacy', use: 'ca', notBefore, notAfter });
    putSecret(world, 'legacy-ca', { 'ca.crt': ca.certificate, 'ca.key': ca.key });

    await up(world, adopting({ restores: [{ id: 'undo', to: 'latest' }] }, { clientsMoved: true }));
    const old = new X509Certificate(ca.certificate);
    const now = new X509Certificate(
      atob(world.api.get('Secret', 'legacy-ca', 'shop').data['ca.crt']),
    );
    expect(new Date(now.validTo).getUTCFullYear()).toBe(notBefore.getUTCFullYear() + 10);
    expect([now.ca, now.checkIssued(old), now.verify(old.publicKey)]).toEqual([true, true, true]);
    expect(world.rows()).toEqual(promised(world));
  });

  test("another database's archive in the same folder is not reported as its own", async () => {
    const world = await adopted();
    for (const name of ['sales', 'orders-lost'])
      world.store.set(`s3://backups/old/${name}`, world.archive('s3://backups/old/v2'));
    const { archives } = await reportArchives(sessionOn(world), FILE.plan);
    expect(archives.map(({ name }) => name)).toEqual(['v2', 'orders-lost']);
  });
});
