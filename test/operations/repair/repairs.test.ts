import { UserError } from '../../../charts/problem';
import { writtenArchive } from '../../../constructs/cluster-manifest';
import { repairNamed } from '../../../operations/repair/repairs';
import { Bench, ordersWith } from '../../support/bench';
import { ownedBy } from '../../support/simulator/api-server';
import { carryOut, type Change, expectRefusal, listed, propose } from './support';

const set = (kind: string, name: string) => (fields: object) => (bench: Bench) =>
  bench.set(kind, name, fields);

function running(more: object = {}): Bench {
  const bench = new Bench(more);
  bench.set('Cluster', 'orders', { status: { currentPrimary: 'orders-1' } });
  return bench;
}

function refusals(start: () => Bench, repair: [string, string?], cases: [string, Change][]) {
  test.each(cases)('refuses: %s', async (why, change) => {
    const bench = start();
    change(bench);
    await expectRefusal(bench, why, ...repair);
    expect(await listed(bench)).not.toContain(repair.join(' '));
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
  expect(() => repairNamed(new Bench().rendering, repair, name)).toThrow(why);
});

describe('a static volume', () => {
  const volume = set('PersistentVolume', 'disk');
  const claimRef = { namespace: 'shop', name: 'orders-1' };
  const retaining = (state: string) => (bench: Bench) =>
    bench.journal({ state, volumes: [{ name: 'disk', uid: '', policy: 'Retain' }] });
  const wiped = volume({ spec: { persistentVolumeReclaimPolicy: 'Delete' } });
  const having = (fields: object) => () => {
    const disk = { size: '1Gi', node: 'new', source: { kind: 'local', path: '/mnt/a' } };
    const bench = running({ staticVolumes: { local: { volumes: { disk } } } });
    volume(fields)(bench);
    return bench;
  };

  describe('release-volume', () => {
    const released = having({ spec: { claimRef }, status: { phase: 'Released' } });

    test('clears the claim, warns of the data, and remembers it', async () => {
      const bench = released();
      retaining('finished')(bench);
      volume({ metadata: { labels: { 'keelson.dev/retained-by': 'undo' } } })(bench);
      expect(await listed(bench)).toEqual(['release-volume disk']);
      const { warnings } = await carryOut(bench, 'release-volume', 'disk');
      expect(warnings.join()).toMatch(/STILL ON IT.*before restore "undo"/);
      const { spec, metadata } = bench.get('PersistentVolume', 'disk');
      expect([spec.claimRef, metadata.labels]).toEqual([undefined, {}]);
      expect(metadata.annotations['keelson.dev/held-data-v1']).toBe('shop/orders-1');
    });

    test('leaves one that is bound between the check and the write', async () => {
      const bench = released();
      const proposal = await propose(bench, 'release-volume', 'disk');
      volume({ status: { phase: 'Bound' } })(bench);
      await expect(proposal.carryOut()).rejects.toThrow('has been modified');
    });

    refusals(
      released,
      ['release-volume', 'disk'],
      [
        ['is Bound, and not Released', volume({ status: { phase: 'Bound' } })],
        ['reclaim policy Delete', wiped],
        ['restore "undo" retains', retaining('failed')],
        ['does not exist', (bench) => bench.remove('PersistentVolume', 'disk')],
        ['may not list', (bench) => (bench.forbids = (call) => call.includes('ConfigMap'))],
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
      const bench = moved();
      expect(await listed(bench)).toEqual(['recreate-volume disk']);
      await carryOut(bench, 'recreate-volume', 'disk');
      const { spec, metadata } = bench.get('PersistentVolume', 'disk');
      expect(JSON.stringify(spec.nodeAffinity)).toContain('"new"');
      expect(metadata.annotations['keelson.dev/held-data-v1']).toBe('a/b');
    });

    test('deletes nothing that it may not create', async () => {
      const bench = moved();
      bench.forbids = (call) => call.startsWith('create');
      await expect(carryOut(bench, 'recreate-volume', 'disk')).rejects.toThrow('may not create');
      expect(bench.get('PersistentVolume', 'disk')).toBeDefined();
    });

    test('refuses one that is as the file has it', () => {
      const bench = having({ spec: { local: { fsType: '' } }, status: { phase: 'Available' } })();
      return expectRefusal(bench, 'already has the node', 'recreate-volume', 'disk');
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
  function legacy(settings: object = {}): Bench {
    const bench = running(ordersWith(settings));
    const backup = { barmanObjectStore: {}, retentionPolicy: '7d', target: 'primary' };
    cluster({ spec: { backup } })(bench);
    if (bench.get('Deployment', 'barman-cloud')) plugin({ status: { readyReplicas: 1 } })(bench);
    return bench;
  }

  test('removes only that section when the plugin archives already', async () => {
    const bench = legacy();
    const before = bench.get('Cluster', 'orders').spec;
    expect(await listed(bench)).toEqual([REPAIR.join(' ')]);
    await carryOut(bench, ...REPAIR);
    expect(bench.get('Cluster', 'orders').spec).toEqual({
      ...before,
      backup: { target: 'primary' },
    });
  });

  test('otherwise hands over in the same write, and keeps other plugins', async () => {
    const bench = legacy();
    cluster({ spec: { plugins: [{ name: 'other' }] } })(bench);
    await carryOut(bench, ...REPAIR);
    const live = bench.get('Cluster', 'orders');
    expect(bench.writes).toEqual(['patch Cluster orders']);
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
    ['ObjectStore shop/orders does not', (bench) => bench.remove('ObjectStore', 'orders')],
    ['no Barman plugin runs', plugin({ status: { readyReplicas: 0 } })],
    ['no Barman plugin', (bench) => bench.remove('Service', 'barman-cloud')],
    ['denied', (bench) => (bench.archiveIsEmpty = () => Promise.reject(new UserError('denied')))],
    ['is under way', (bench) => bench.journal({ state: 'running' })],
  ]);
});

describe('clear-replicasets', () => {
  const revision = (number: number) => ({ 'deployment.kubernetes.io/revision': `${number}` });
  const operator = set('Deployment', 'cnpg');
  function midRollout(): Bench {
    const bench = running();
    const namespace = 'cnpg-system';
    const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    const owner = bench.add('Deployment', 'cnpg', {
      metadata: { namespace, labels, annotations: revision(3) },
      spec: {},
      status: { observedGeneration: 1 },
    });
    const add = (name: string, number: number, replicas: number, ownerReferences: object[]) =>
      bench.add('ReplicaSet', name, {
        metadata: { namespace, labels, annotations: revision(number), ownerReferences },
        spec: { replicas },
        status: { replicas },
      });
    add('history', 1, 0, ownedBy(owner));
    add('stale', 2, 1, ownedBy(owner));
    add('current', 3, 1, ownedBy(owner));
    add('foreign', 1, 1, []);
    return bench;
  }
  const ready = (name: string) => set('ReplicaSet', name)({ status: { readyReplicas: 1 } });

  test.each([
    [[], 0],
    [['stale', 'current'], 0],
    [['stale'], 1],
  ])('deletes the stale one alone; with %j ready, warnings: %i', async (names, count) => {
    const bench = midRollout();
    for (const name of names) ready(name)(bench);
    expect(await listed(bench)).toEqual(['clear-replicasets']);
    expect((await carryOut(bench, 'clear-replicasets')).warnings).toHaveLength(count);
    expect(bench.writes).toEqual(['delete ReplicaSet stale']);
  });

  test('asks anew if the stale one has become the only one that is ready', async () => {
    const attempt = carryOut(midRollout(), 'clear-replicasets', undefined, ready('stale'));
    await expect(attempt).rejects.toThrow('since the plan was shown');
  });

  refusals(
    midRollout,
    ['clear-replicasets'],
    [
      ['0 Deployments', (bench) => bench.remove('Deployment', 'cnpg')],
      ['is paused', operator({ spec: { paused: true } })],
      ['not clear yet', operator({ spec: { replicas: 2 } })],
      ['not clear yet which', operator({ metadata: { annotations: revision(2) } })],
      ['is current', (bench) => bench.remove('ReplicaSet', 'current')],
      ['no earlier ReplicaSet', (bench) => bench.remove('ReplicaSet', 'stale')],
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
  function withoutCa(): Bench {
    const bench = running();
    bench.add(KIND, 'hooks', webhook());
    for (const part of ['ours/cainjector', 'ours/webhook', 'theirs/webhook', 'ours/other']) {
      const [instance, name] = part.split('/');
      const labels = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/instance': instance };
      bench.add('Deployment', part, { metadata: { namespace: 'certs', labels } });
    }
    return bench;
  }

  test('restarts its own parts, and succeeds once the CA is there', async () => {
    const bench = withoutCa();
    expect(await listed(bench)).toEqual(['restart-cert-manager']);
    bench.react = (call) => void (call.startsWith('patch') && inject(bench));
    await carryOut(bench, 'restart-cert-manager');
    expect(bench.writes).toEqual([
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
      ['is not installed', (bench) => bench.remove(KIND, 'hooks')],
      ['has no cainjector', (bench) => bench.remove('Deployment', 'ours/cainjector')],
    ],
  );
});
