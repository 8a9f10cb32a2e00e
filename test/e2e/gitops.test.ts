// Two databases and no Pulumi, one for each mode. Each test starts where the one before it ended.
import * as path from 'node:path';
import { inClusterStoreAddress } from '../../constructs/stores/in-cluster-store';
import { run, succeeding } from '../support/process';
import { eventually, get, kubectl } from './support/cluster';
import { Flux, HAS_FLUX } from './support/flux';
import { installOperators } from './support/project';
import { Shop } from './support/shop';

const flux = new Flux('flux-home');
const AWKWARD = '$$ ${BUCKET} $${BUCKET} $1 ${ $';

/** A shop whose tree is committed to a repository of its own. */
class Committed extends Shop {
  readonly clone = this.project.folder;
  readonly tree = path.join(this.clone, 'manifests', this.namespace);
  readonly root = `${this.namespace}-gitops`;
  readonly unit = `${this.namespace}-database-orders`;
  readonly commits: string[] = [];

  constructor(
    readonly mode: 'switch' | 'in-place',
    settings: ConstructorParameters<typeof Shop>[1],
  ) {
    super(`flux-${mode}`, settings);
    this.environment.gitops = {
      kind: 'flux',
      namespace: flux.namespace,
      source: { name: this.namespace },
      interval: '15s',
      retryInterval: '10s',
      substitute: { BUCKET: 'backups' },
      substituteFrom: [{ kind: 'Secret', name: 'addresses' }],
    };
  }

  /** Resolves to the units, in the order that `synth` states. */
  async synth(): Promise<string[]> {
    this.save();
    const args = ['--out', path.dirname(this.tree), '--format', 'json'];
    const { stdout } = await succeeding(this.project.keelson('synth', args));
    return JSON.parse(stdout).environments[0].units.map(({ name }: any) => name);
  }

  async merge(): Promise<string> {
    await this.synth();
    const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.org'];
    const git = (...args: string[]) =>
      succeeding(run('git', ['-C', this.clone, ...author, ...args]));
    await git('init');
    await git('add', 'manifests');
    await git('commit', '--allow-empty', '-m', 'Render');
    const commit = (await git('rev-parse', 'HEAD')).stdout.trim();
    this.commits.push(commit);
    await flux.serve(this.namespace, this.clone, commit);
    return commit;
  }

  applyUnit(unit: string): Promise<string> {
    return kubectl(['apply', '--server-side', '-k', path.join(this.tree, unit)]);
  }

  async expectBackedUp(): Promise<void> {
    await eventually('it has a backup', async () => {
      const { code } = await this.project.keelson('backups', ['orders']);
      return code === 0;
    });
  }

  /** Adds a row to keep and one to lose, and resolves to the time between them. */
  async blunder(kept: string): Promise<string> {
    await this.sql(`INSERT INTO notes VALUES ('${kept}')`);
    const time = await this.now();
    await this.sql("INSERT INTO notes VALUES ('mistake')");
    return time;
  }

  async isSuspended(): Promise<boolean> {
    return (await flux.kustomization(this.unit)).spec.suspend === true;
  }
}

// Unprotected, so that only the restore itself keeps its old Clusters from being pruned.
const switching = new Committed('switch', { protect: false });
const inPlace = new Committed('in-place', {
  initdb: {
    sql: [
      `CREATE VIEW awkward AS SELECT $q$${AWKWARD}!$q$::text`,
      'GRANT SELECT ON awkward TO app',
    ],
  },
  // In the one object that has variables, where text is escaped rather than left out.
  overrides: { ObjectStore: { metadata: { annotations: { note: AWKWARD } } } },
});
// The other's store, at an address that only Flux's variables give.
const address = inClusterStoreAddress('main', switching.storeNamespace);
inPlace.environment.stores = {
  main: { kind: 's3', endpoint: '${ENDPOINT}', bucket: '${BUCKET}', credentialsSecret: 'keys' },
};

async function inBoth(story: (shop: Committed) => Promise<void>): Promise<void> {
  const outcomes = await Promise.allSettled([switching, inPlace].map(story));
  expect(outcomes.filter(({ status }) => status === 'rejected')).toEqual([]);
}

beforeAll(installOperators);
afterAll(async () => {
  await flux.stop();
  await Promise.all([switching.remove(), inPlace.remove()]);
});

test('the tree, applied in its stated order, gives a working database with a backup', async () => {
  for (const unit of await switching.synth()) {
    if (unit === 'database-orders') await succeeding(switching.project.keelson('secrets'));
    await switching.applyUnit(unit);
    if (unit === 'namespaces') await succeeding(switching.project.keelson('secrets'));
  }
  await eventually('the application gets in', () => switching.sql('SELECT 1'));
  await switching.expectBackedUp();
  const archive = await switching.store(`fs.tree ${switching.archivePath('orders')}`);
  expect(archive).toContain('backup.info');
});

(HAS_FLUX ? describe : describe.skip)("under Flux's own controller", () => {
  test('one root adopts that tree, and brings up another with its variables', async () => {
    await flux.start();
    const endpoint = `--from-literal=ENDPOINT=${address.endpoint}`;
    await kubectl(['-n', flux.namespace, 'create', 'secret', 'generic', 'addresses', endpoint]);
    await inBoth(async (shop) => {
      const commit = await shop.merge();
      await shop.applyUnit('gitops-root');
      if (shop === inPlace) {
        await flux.applied(`${shop.namespace}-namespaces`, commit);
        const { data } = await get(switching.storeNamespace, 'secret', address.keysSecret);
        const metadata = { name: 'keys', namespace: shop.namespace };
        const keys = { apiVersion: 'v1', kind: 'Secret', metadata, data };
        await kubectl(['create', '-f', '-'], JSON.stringify(keys));
        await succeeding(shop.project.keelson('secrets'));
      }
      await flux.applied(shop.unit, commit);
      expect((await shop.cluster()).status.readyInstances).toBe(1);
      // A Cluster has no status at first, which must not count as a failure.
      const { history } = (await flux.kustomization(shop.unit)).status;
      expect(history.map((it: any) => it.lastReconciledStatus)).not.toContain('HealthCheckFailed');
      await flux.applied(`${shop.namespace}-app-api`, commit);
      await shop.sql('CREATE TABLE notes (note text)');
      await shop.expectBackedUp();
    });
    const { metadata, spec } = await get(inPlace.namespace, 'objectstore', 'orders');
    expect(spec.configuration.endpointURL).toBe(address.endpoint);
    expect(metadata.annotations.note).toBe(AWKWARD);
    expect(await inPlace.sql('TABLE awkward')).toBe(`${AWKWARD}!`);
  });

  test('a restore that is merged first does no harm, and keelson restore completes it', () =>
    inBoth(async (shop) => {
      const { uid } = (await shop.cluster()).metadata;
      const time = await shop.blunder('a');
      const rehearse = shop.mode === 'in-place' ? { rehearse: false } : {};
      shop.append({ id: 'early', mode: shop.mode, to: { time }, ...rehearse });
      const commit = await shop.merge();
      expect(await flux.refused(shop.unit, commit)).toContain(
        `Run "keelson restore ${shop.project.stack} orders"`,
      );

      await shop.sql("INSERT INTO notes VALUES ('since')");
      expect(await shop.rows()).toBe('a,mistake,since');
      expect(await shop.clusterNames()).toEqual(['orders']);
      const { metadata, spec } = await shop.cluster();
      expect([metadata.uid, spec.plugins[0].parameters.serverName]).toEqual([uid, 'orders']);
      await succeeding(shop.project.keelson('backups', ['orders']));

      const { output } = await shop.restore('--gitops-repo', shop.clone);
      expect(output).toContain(`resumed Kustomization ${flux.namespace}/${shop.unit}`);
      await flux.applied(shop.unit, commit);
      expect(await shop.rows()).toBe('a');
    }));

  test('a restore that runs first holds Flux, against the root too, until it is merged', () =>
    inBoth(async (shop) => {
      const time = await shop.blunder('b');
      const flags = ['--id', 'late', '--to', time, '--mode', shop.mode];
      const quickly = shop.mode === 'in-place' ? ['--no-rehearse'] : [];
      const { output } = await shop.restore(...flags, ...quickly, '--gitops-repo', shop.clone);
      expect(output).toContain('awaiting merge');
      await flux.reconcile(shop.root);
      expect([await shop.isSuspended(), await shop.rows()]).toEqual([true, 'a,b']);

      shop.append((await shop.journal()).restores.at(-1).entry);
      const unmerged = await shop.project.keelson('restore', [
        'orders',
        '--gitops-repo',
        shop.clone,
      ]);
      expect([unmerged.code, await shop.isSuspended()]).toEqual([2, true]);
      const commit = await shop.merge();
      await shop.restore('--gitops-repo', shop.clone);
      await flux.applied(shop.unit, commit);
      await flux.reconcile(shop.unit);
      expect(await shop.rows()).toBe('a,b');
    }));

  test('the Clusters that a switch left behind are not pruned', async () => {
    expect(await switching.clusterNames()).toEqual(['orders', 'orders-early', 'orders-late']);
  });

  test('no stale tree does any harm', () =>
    inBoth(async (shop) => {
      const before = await shop.clusterNames();
      const current = shop.commits.at(-1)!;
      for (const stale of shop.commits.slice(0, -1)) {
        await flux.serve(shop.namespace, shop.clone, stale);
        expect(await flux.refused(shop.unit, stale)).toContain('ValidatingAdmissionPolicy');
        expect([await shop.rows(), await shop.clusterNames()]).toEqual(['a,b', before]);
      }
      await flux.serve(shop.namespace, shop.clone, current);
      await flux.applied(shop.unit, current);
      await succeeding(shop.project.keelson('backups', ['orders']));
    }));

  test('a protected database outlives its Kustomization, and an unprotected one goes', async () => {
    switching.orders.hibernate = true;
    switching.environment.apps = {};
    await flux.applied(switching.unit, await switching.merge());
    expect((await switching.cluster('orders-late')).status.readyInstances).toBeUndefined();

    await inBoth(async (shop) => {
      shop.environment.databases = {};
      if (shop === inPlace) shop.environment.apps = {};
      shop.environment.namespaces = { [shop.namespace]: {} };
      await shop.merge();
      await eventually('the root prunes it', async () => !(await flux.kustomization(shop.unit)));
    });
    await eventually('it goes', async () => !(await switching.cluster('orders-late')));
    expect((await inPlace.cluster()).metadata.deletionTimestamp).toBeUndefined();
    expect(await get(inPlace.namespace, 'service', 'orders')).toBeDefined();
  });
});
