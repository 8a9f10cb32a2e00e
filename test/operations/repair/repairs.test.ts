import { UserError } from '../../../core/problem';
import { repairNamed } from '../../../operations/repair/repairs';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { ownedBy } from '../../support/cluster/api-server';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { addJournal, appliedCluster, ordersWith } from '../../support/cluster/static/applied';
import { carryOut, type Change, expectRefusal, listed, propose } from './support';

const set = (kind: string, name: string) => (fields: object) => (k8s: FakeCluster) =>
  k8s.patch(kind, name, fields);

function running(more: object = {}): FakeCluster {
  const k8s = appliedCluster(more);
  k8s.patch('Cluster', 'orders', { status: { currentPrimary: 'orders-1' } });
  return k8s;
}

function refusals(start: () => FakeCluster, repair: [string, string?], cases: [string, Change][]) {
  test.each(cases)('refuses: %s', async (why, change) => {
    const k8s = start();
    change(k8s);
    await expectRefusal(k8s, why, ...repair);
    expect(await listed(k8s)).not.toContain(repair.join(' '));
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
  expect(() => repairNamed(appliedCluster().rendering, repair, name)).toThrow(why);
});

describe('a static volume', () => {
  const volume = set('PersistentVolume', 'disk');
  const claimRef = { namespace: 'shop', name: 'orders-1' };
  const retaining = (state: string) => (k8s: FakeCluster) =>
    addJournal(k8s, { state, volumes: [{ name: 'disk', uid: '', policy: 'Retain' }] });
  const wiped = volume({ spec: { persistentVolumeReclaimPolicy: 'Delete' } });
  const having = (fields: object) => () => {
    const disk = { size: '1Gi', node: 'new', source: { kind: 'local', path: '/mnt/a' } };
    const k8s = running({ staticVolumes: { local: { volumes: { disk } } } });
    volume(fields)(k8s);
    return k8s;
  };

  describe('release-volume', () => {
    const released = having({ spec: { claimRef }, status: { phase: 'Released' } });

    test('clears the claim, warns of the data, and remembers it', async () => {
      const k8s = released();
      retaining('finished')(k8s);
      volume({ metadata: { labels: { 'keelson.dev/retained-by': 'undo' } } })(k8s);
      expect(await listed(k8s)).toEqual(['release-volume disk']);
      const { warnings } = await carryOut(k8s, 'release-volume', 'disk');
      expect(warnings.join()).toMatch(/STILL ON IT.*before restore "undo"/);
      const { spec, metadata } = k8s.find('PersistentVolume', 'disk');
      expect([spec.claimRef, metadata.labels]).toEqual([undefined, {}]);
      expect(metadata.annotations['keelson.dev/held-data-v1']).toBe('shop/orders-1');
    });

    test('leaves one that is bound between the check and the write', async () => {
      const k8s = released();
      const proposal = await propose(k8s, 'release-volume', 'disk');
      volume({ status: { phase: 'Bound' } })(k8s);
      await expect(proposal.carryOut()).rejects.toThrow('has been modified');
    });

    refusals(
      released,
      ['release-volume', 'disk'],
      [
        ['is Bound, and not Released', volume({ status: { phase: 'Bound' } })],
        ['reclaim policy Delete', wiped],
        ['restore "undo" retains', retaining('failed')],
        ['does not exist', (k8s) => k8s.remove('PersistentVolume', 'disk')],
        ['may not list', (k8s) => (k8s.faults.forbids = ({ name }) => name.includes('ConfigMap'))],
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
      const k8s = moved();
      expect(await listed(k8s)).toEqual(['recreate-volume disk']);
      await carryOut(k8s, 'recreate-volume', 'disk');
      const { spec, metadata } = k8s.find('PersistentVolume', 'disk');
      expect(JSON.stringify(spec.nodeAffinity)).toContain('"new"');
      expect(metadata.annotations['keelson.dev/held-data-v1']).toBe('a/b');
    });

    test('deletes nothing that it may not create', async () => {
      const k8s = moved();
      k8s.faults.forbids = ({ name }) => /^(try|create) /.test(name);
      await expect(carryOut(k8s, 'recreate-volume', 'disk')).rejects.toThrow('may not try');
      expect(k8s.find('PersistentVolume', 'disk')).toBeDefined();
    });

    test('refuses one that is as the file has it', () => {
      const k8s = having({ spec: { local: { fsType: '' } }, status: { phase: 'Available' } })();
      return expectRefusal(k8s, 'already has the node', 'recreate-volume', 'disk');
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
  function legacy(settings: object = {}): FakeCluster {
    const k8s = running(ordersWith(settings));
    const backup = { barmanObjectStore: {}, retentionPolicy: '7d', target: 'primary' };
    cluster({ spec: { backup } })(k8s);
    if (k8s.find('Deployment', 'barman-cloud')) plugin({ status: { readyReplicas: 1 } })(k8s);
    return k8s;
  }

  test('removes only that section when the plugin archives already', async () => {
    const k8s = legacy();
    const before = k8s.find('Cluster', 'orders').spec;
    expect(await listed(k8s)).toEqual([REPAIR.join(' ')]);
    await carryOut(k8s, ...REPAIR);
    expect(k8s.find('Cluster', 'orders').spec).toEqual({
      ...before,
      backup: { target: 'primary' },
    });
  });

  test('otherwise hands over in the same write, and keeps other plugins', async () => {
    const k8s = legacy();
    cluster({ spec: { plugins: [{ name: 'other' }] } })(k8s);
    await carryOut(k8s, ...REPAIR);
    const live = k8s.find('Cluster', 'orders');
    expect(k8s.writes).toEqual(['patch Cluster orders']);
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
    ['ObjectStore shop/orders does not', (k8s) => k8s.remove('ObjectStore', 'orders')],
    ['no Barman plugin runs', plugin({ status: { readyReplicas: 0 } })],
    ['no Barman plugin', (k8s) => k8s.remove('Service', 'barman-cloud')],
    ['denied', (k8s) => (k8s.stubs.archiveIsEmpty = () => Promise.reject(new UserError('denied')))],
    ['is under way', (k8s) => addJournal(k8s, { state: 'running' })],
  ]);
});

describe('clear-replicasets', () => {
  const revision = (number: number) => ({ 'deployment.kubernetes.io/revision': `${number}` });
  const operator = set('Deployment', 'cnpg');
  function midRollout(): FakeCluster {
    const k8s = running();
    const namespace = 'cnpg-system';
    const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    const owner = k8s.add('Deployment', 'cnpg', {
      metadata: { namespace, labels, annotations: revision(3) },
      spec: {},
      status: { observedGeneration: 1 },
    });
    const add = (name: string, number: number, replicas: number, ownerReferences: object[]) =>
      k8s.add('ReplicaSet', name, {
        metadata: { namespace, labels, annotations: revision(number), ownerReferences },
        spec: { replicas },
        status: { replicas },
      });
    add('history', 1, 0, ownedBy(owner));
    add('stale', 2, 1, ownedBy(owner));
    add('current', 3, 1, ownedBy(owner));
    add('foreign', 1, 1, []);
    return k8s;
  }
  const ready = (name: string) => set('ReplicaSet', name)({ status: { readyReplicas: 1 } });

  test.each([
    [[], 0],
    [['stale', 'current'], 0],
    [['stale'], 1],
  ])('deletes the stale one alone; with %j ready, warnings: %i', async (names, count) => {
    const k8s = midRollout();
    for (const name of names) ready(name)(k8s);
    expect(await listed(k8s)).toEqual(['clear-replicasets']);
    expect((await carryOut(k8s, 'clear-replicasets')).warnings).toHaveLength(count);
    expect(k8s.writes).toEqual(['delete ReplicaSet stale']);
  });

  test('asks anew if the stale one has become the only one that is ready', async () => {
    const attempt = carryOut(midRollout(), 'clear-replicasets', undefined, ready('stale'));
    await expect(attempt).rejects.toThrow('since the plan was shown');
  });

  refusals(
    midRollout,
    ['clear-replicasets'],
    [
      ['0 Deployments', (k8s) => k8s.remove('Deployment', 'cnpg')],
      ['is paused', operator({ spec: { paused: true } })],
      ['not clear yet', operator({ spec: { replicas: 2 } })],
      ['not clear yet which', operator({ metadata: { annotations: revision(2) } })],
      ['is current', (k8s) => k8s.remove('ReplicaSet', 'current')],
      ['no earlier ReplicaSet', (k8s) => k8s.remove('ReplicaSet', 'stale')],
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
  function withoutCa(): FakeCluster {
    const k8s = running();
    k8s.add(KIND, 'hooks', webhook());
    for (const part of ['ours/cainjector', 'ours/webhook', 'theirs/webhook', 'ours/other']) {
      const [instance, name] = part.split('/');
      const labels = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/instance': instance };
      k8s.add('Deployment', part, { metadata: { namespace: 'certs', labels } });
    }
    return k8s;
  }

  test('restarts its own parts, and succeeds once the CA is there', async () => {
    const k8s = withoutCa();
    expect(await listed(k8s)).toEqual(['restart-cert-manager']);
    k8s.afterCall = ({ name }) => void (name.startsWith('patch') && inject(k8s));
    await carryOut(k8s, 'restart-cert-manager');
    expect(k8s.writes).toEqual([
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
      ['is not installed', (k8s) => k8s.remove(KIND, 'hooks')],
      ['has no cainjector', (k8s) => k8s.remove('Deployment', 'ours/cainjector')],
    ],
  );
});
