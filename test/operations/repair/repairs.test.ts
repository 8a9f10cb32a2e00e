import { UserError } from '../../../charts/problem';
import { writtenArchive } from '../../../constructs/cluster-manifest';
import { repairNamed } from '../../../operations/repair/repairs';
import { StagedCluster, ordersWith } from '../../support/cluster/static/applied';
import { ownedBy } from '../../support/cluster/api-server';
import { carryOut, type Change, expectRefusal, listed, propose } from './support';

const set = (kind: string, name: string) => (fields: object) => (staged: StagedCluster) =>
  staged.set(kind, name, fields);

function running(more: object = {}): StagedCluster {
  const staged = new StagedCluster(more);
  staged.set('Cluster', 'orders', { status: { currentPrimary: 'orders-1' } });
  return staged;
}

function refusals(
  start: () => StagedCluster,
  repair: [string, string?],
  cases: [string, Change][],
) {
  test.each(cases)('refuses: %s', async (why, change) => {
    const staged = start();
    change(staged);
    await expectRefusal(staged, why, ...repair);
    expect(await listed(staged)).not.toContain(repair.join(' '));
  });
}

test.each([
  ['clear-bootstrp', undefined, 'did you mean "clear-bootstrap"'],
  ['constructor', undefined, 'is no repair'],
  ['clear-bootstrap', undefined, 'needs the name of a database'],
  ['clear-bootstrap', 'order', 'did you mean "orders"'],
  ['release-volume', 'disk', 'has no static volume "disk"'],
  ['clear-replicasets', 'orders', 'takes no name'],
])('%s %s is explained without a cluster', (repair, name, why) => {
  expect(() => repairNamed(new StagedCluster().rendering, repair, name)).toThrow(why);
});

describe('a static volume', () => {
  const volume = set('PersistentVolume', 'disk');
  const claimRef = { namespace: 'shop', name: 'orders-1' };
  const retaining = (state: string) => (staged: StagedCluster) =>
    staged.journal({ state, volumes: [{ name: 'disk', uid: '', policy: 'Retain' }] });
  const wiped = volume({ spec: { persistentVolumeReclaimPolicy: 'Delete' } });
  const having = (fields: object) => () => {
    const disk = { size: '1Gi', node: 'new', source: { kind: 'local', path: '/mnt/a' } };
    const staged = running({ staticVolumes: { local: { volumes: { disk } } } });
    volume(fields)(staged);
    return staged;
  };

  describe('release-volume', () => {
    const released = having({ spec: { claimRef }, status: { phase: 'Released' } });

    test('clears the claim, warns of the data, and remembers it', async () => {
      const staged = released();
      retaining('finished')(staged);
      volume({ metadata: { labels: { 'keelson.dev/retained-by': 'undo' } } })(staged);
      expect(await listed(staged)).toEqual(['release-volume disk']);
      const { warnings } = await carryOut(staged, 'release-volume', 'disk');
      expect(warnings.join()).toMatch(/STILL ON IT.*before restore "undo"/);
      const { spec, metadata } = staged.get('PersistentVolume', 'disk');
      expect([spec.claimRef, metadata.labels]).toEqual([undefined, {}]);
      expect(metadata.annotations['keelson.dev/held-data-v1']).toBe('shop/orders-1');
    });

    test('leaves one that is bound between the check and the write', async () => {
      const staged = released();
      const proposal = await propose(staged, 'release-volume', 'disk');
      volume({ status: { phase: 'Bound' } })(staged);
      await expect(proposal.carryOut()).rejects.toThrow('has been modified');
    });

    refusals(
      released,
      ['release-volume', 'disk'],
      [
        ['is Bound, and not Released', volume({ status: { phase: 'Bound' } })],
        ['reclaim policy Delete', wiped],
        ['restore "undo" retains', retaining('failed')],
        ['does not exist', (staged) => staged.remove('PersistentVolume', 'disk')],
        ['may not list', (staged) => (staged.forbids = (call) => call.includes('ConfigMap'))],
      ],
    );
  });

  describe('recreate-volume', () => {
    const moved = having({
      metadata: { annotations: { 'keelson.dev/held-data-v1': 'a/b' } },
      spec: { nodeAffinity: { required: { nodeSelectorTerms: ['old'] } } },
      status: { phase: 'Available' },
    });

    test('makes it anew from the file, still known to hold data', async () => {
      const staged = moved();
      expect(await listed(staged)).toEqual(['recreate-volume disk']);
      await carryOut(staged, 'recreate-volume', 'disk');
      const { spec, metadata } = staged.get('PersistentVolume', 'disk');
      expect(JSON.stringify(spec.nodeAffinity)).toContain('"new"');
      expect(metadata.annotations['keelson.dev/held-data-v1']).toBe('a/b');
    });

    test('deletes nothing that it may not create', async () => {
      const staged = moved();
      staged.forbids = (call) => call.startsWith('create');
      await expect(carryOut(staged, 'recreate-volume', 'disk')).rejects.toThrow('may not create');
      expect(staged.get('PersistentVolume', 'disk')).toBeDefined();
    });

    test('refuses one that is as the file has it', () => {
      const staged = having({ spec: { local: { fsType: '' } }, status: { phase: 'Available' } })();
      return expectRefusal(staged, 'already has the node', 'recreate-volume', 'disk');
    });

    refusals(
      moved,
      ['recreate-volume', 'disk'],
      [
        ['is bound', volume({ status: { phase: 'Bound' } })],
        ['or reserved', volume({ spec: { claimRef } })],
        ['release-volume first', volume({ spec: { claimRef }, status: { phase: 'Released' } })],
        ['reclaim policy Delete', wiped],
      ],
    );
  });
});

describe('remove-legacy-backup', () => {
  const REPAIR: [string, string] = ['remove-legacy-backup', 'orders'];
  const cluster = set('Cluster', 'orders');
  const plugin = set('Deployment', 'barman-cloud');
  function legacy(settings: object = {}): StagedCluster {
    const staged = running(ordersWith(settings));
    const backup = { barmanObjectStore: {}, retentionPolicy: '7d', target: 'primary' };
    cluster({ spec: { backup } })(staged);
    if (staged.get('Deployment', 'barman-cloud')) plugin({ status: { readyReplicas: 1 } })(staged);
    return staged;
  }

  test('removes only that section when the plugin archives already', async () => {
    const staged = legacy();
    const before = staged.get('Cluster', 'orders').spec;
    expect(await listed(staged)).toEqual([REPAIR.join(' ')]);
    await carryOut(staged, ...REPAIR);
    expect(staged.get('Cluster', 'orders').spec).toEqual({
      ...before,
      backup: { target: 'primary' },
    });
  });

  test('otherwise hands over in the same write, and keeps other plugins', async () => {
    const staged = legacy();
    cluster({ spec: { plugins: [{ name: 'other' }] } })(staged);
    await carryOut(staged, ...REPAIR);
    const live = staged.get('Cluster', 'orders');
    expect(staged.writes).toEqual(['patch Cluster orders']);
    expect([writtenArchive(live)?.serverName, live.spec.plugins[0].name]).toEqual([
      'orders',
      'other',
    ]);
  });

  test('refuses to end the only backups there are', () =>
    expectRefusal(legacy({ backup: false }), 'nothing would archive', ...REPAIR));

  refusals(legacy, REPAIR, [
    ['with a backup.barmanObjectStore', cluster({ spec: { backup: null } })],
    ["is not this database's", cluster({ metadata: { labels: null } })],
    ['ObjectStore shop/orders does not', (staged) => staged.remove('ObjectStore', 'orders')],
    ['no Barman plugin runs', plugin({ status: { readyReplicas: 0 } })],
    ['no Barman plugin', (staged) => staged.remove('Service', 'barman-cloud')],
    ['denied', (staged) => (staged.archiveIsEmpty = () => Promise.reject(new UserError('denied')))],
    ['is under way', (staged) => staged.journal({ state: 'running' })],
  ]);
});

describe('clear-replicasets', () => {
  const revision = (number: number) => ({ 'deployment.kubernetes.io/revision': `${number}` });
  const operator = set('Deployment', 'cnpg');
  function midRollout(): StagedCluster {
    const staged = running();
    const namespace = 'cnpg-system';
    const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    const owner = staged.add('Deployment', 'cnpg', {
      metadata: { namespace, labels, annotations: revision(3) },
      spec: {},
      status: { observedGeneration: 1 },
    });
    const add = (name: string, number: number, replicas: number, ownerReferences: object[]) =>
      staged.add('ReplicaSet', name, {
        metadata: { namespace, labels, annotations: revision(number), ownerReferences },
        spec: { replicas },
        status: { replicas },
      });
    add('history', 1, 0, ownedBy(owner));
    add('stale', 2, 1, ownedBy(owner));
    add('current', 3, 1, ownedBy(owner));
    add('foreign', 1, 1, []);
    return staged;
  }
  const ready = (name: string) => set('ReplicaSet', name)({ status: { readyReplicas: 1 } });

  test.each([
    [[], 0],
    [['stale', 'current'], 0],
    [['stale'], 1],
  ])('deletes the stale one alone; with %j ready, warnings: %i', async (names, count) => {
    const staged = midRollout();
    for (const name of names) ready(name)(staged);
    expect(await listed(staged)).toEqual(['clear-replicasets']);
    expect((await carryOut(staged, 'clear-replicasets')).warnings).toHaveLength(count);
    expect(staged.writes).toEqual(['delete ReplicaSet stale']);
  });

  test('asks anew if the stale one has become the only one that is ready', async () => {
    const attempt = carryOut(midRollout(), 'clear-replicasets', undefined, ready('stale'));
    await expect(attempt).rejects.toThrow('since the plan was shown');
  });

  refusals(
    midRollout,
    ['clear-replicasets'],
    [
      ['0 Deployments', (staged) => staged.remove('Deployment', 'cnpg')],
      ['is paused', operator({ spec: { paused: true } })],
      ['not clear yet', operator({ spec: { replicas: 2 } })],
      ['not clear yet which', operator({ metadata: { annotations: revision(2) } })],
      ['is current', (staged) => staged.remove('ReplicaSet', 'current')],
      ['no earlier ReplicaSet', (staged) => staged.remove('ReplicaSet', 'stale')],
    ],
  );
});

describe('restart-cert-manager', () => {
  const KIND = 'ValidatingWebhookConfiguration';
  const webhook = (caBundle?: string) => {
    const clientConfig = { caBundle, service: { namespace: 'certs' } };
    return { webhooks: [{ name: 'webhook.cert-manager.io', clientConfig }] };
  };
  const inject = set(KIND, 'hooks')(webhook('Q0E='));
  function withoutCa(): StagedCluster {
    const staged = running();
    staged.add(KIND, 'hooks', webhook());
    for (const part of ['ours/cainjector', 'ours/webhook', 'theirs/webhook', 'ours/other']) {
      const [instance, name] = part.split('/');
      const labels = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/instance': instance };
      staged.add('Deployment', part, { metadata: { namespace: 'certs', labels } });
    }
    return staged;
  }

  test('restarts its own parts, and succeeds once the CA is there', async () => {
    const staged = withoutCa();
    expect(await listed(staged)).toEqual(['restart-cert-manager']);
    staged.react = (call) => void (call.startsWith('patch') && inject(staged));
    await carryOut(staged, 'restart-cert-manager');
    expect(staged.writes).toEqual([
      'patch Deployment ours/cainjector',
      'patch Deployment ours/webhook',
    ]);
  });

  test('fails if the CA never comes', () =>
    expect(carryOut(withoutCa(), 'restart-cert-manager')).rejects.toThrow(/TimedOut.*cainjector/));

  refusals(
    withoutCa,
    ['restart-cert-manager'],
    [
      ['has its CA', inject],
      ['is not installed', (staged) => staged.remove(KIND, 'hooks')],
      ['has no cainjector', (staged) => staged.remove('Deployment', 'ours/cainjector')],
    ],
  );
});
