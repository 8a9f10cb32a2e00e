import { render } from '../../../../charts/environment/render';
import { sideOf } from '../../../../charts/environment/side';
import { Grower } from '../../../../operations/postgres/disks/grow';
import { growJob } from '../../../../operations/postgres/disks/job';
import {
  provideVolumes,
  volumesAreDue,
} from '../../../../operations/postgres/rollout/file-volumes';
import { statusOf } from '../../../../operations/status/status';
import { compare } from '../../../../review/compare';
import { reviewDeployed } from '../../../../stacks/pulumi/review';
import { isAllowed } from '../../../support/cluster/rbac';
import { runDoctor, withOrders } from '../../doctor/support';
import { CLAIM, Disks, fileWith, GROWING, IDLE_SLOT } from './support';

const ORDERS = { name: 'orders', namespace: 'shop' };
const grow = ({ session }: Disks) => new Grower(session).database(ORDERS);

function holding(gibibytes: number, storage?: object): Disks {
  const disks = new Disks(storage);
  disks.used = () => gibibytes;
  return disks;
}

async function statusText({ session, k8s }: Disks): Promise<string> {
  const { faults, notes } = (await statusOf(session, k8s.rendering)).rows[0]!;
  return [...faults.map(({ why }) => why), ...notes].join('\n');
}

test.each([
  [15.9, '20Gi'],
  [16, '30Gi'],
  [19.9, '34Gi'],
])('with %sGi in use, a claim of 20Gi gets %s', async (used, size) => {
  const disks = holding(used);
  await grow(disks);
  expect(disks.size()).toBe(size);
});

test('it grows once, and is no change to the Cluster, a review or Pulumi', async () => {
  const disks = holding(17);
  const { session, k8s } = disks;
  const [plan] = k8s.rendering.databases;
  expect(await volumesAreDue(session, plan!)).toBe(true);
  await provideVolumes(session, plan!);
  await grow(disks);
  disks.expand();
  await grow(disks);
  expect(k8s.writes).toEqual([`patch ${CLAIM} orders-1`]);
  expect(await volumesAreDue(session, plan!)).toBe(false);
  expect(await reviewDeployed(session, k8s.rendering)).toEqual([]);
  expect(await statusText(disks)).toMatch(/claim orders-1 grew to 30Gi at \S+, of at most 50Gi/);
});

test('the CronJob doubles a volume that fills fast, before it is at 80%, within its rights', async () => {
  const disks = new Disks();
  const { k8s, session } = disks;
  const start = k8s.now;
  disks.used = () => Math.min(13, 9 + (k8s.now - start) / 30_000);
  const { args } = k8s.find('CronJob', 'orders-disks').spec.jobTemplate.spec.template.spec
    .containers[0];
  await growJob(session, args[2]);
  expect(disks.size()).toBe('40Gi');
  const account = { name: 'orders-disks', namespace: 'shop' };
  const calls = new Set(session.calls.map(({ name }) => name.split(' ', 2).join(' ')));
  calls.delete('sleep');
  const refused = [...calls, 'patch Cluster', `delete ${CLAIM}`].filter((call) => {
    const [verb = '', kind = ''] = call.split(' ');
    const group = kind === 'Cluster' ? 'postgresql.cnpg.io' : '';
    const request = { verb, group, resource: `${kind.toLowerCase()}s`, namespace: 'shop' };
    return !isAllowed(k8s.api, account, request);
  });
  expect(refused).toEqual(['patch Cluster', `delete ${CLAIM}`]);
});

test('an idle slot and a failing archiver are named first, and it still grows', async () => {
  const disks = holding(17);
  disks.slots = [IDLE_SLOT, { name: 'prompt', active: true, bytes: 1000 }];
  const conditions = [{ type: 'ContinuousArchiving', status: 'False', lastTransitionTime: 'noon' }];
  disks.k8s.patch('Cluster', 'orders', { status: { conditions } });
  await grow(disks);
  expect(disks.session.lines).toEqual([
    expect.stringContaining('archiving has failed since noon'),
    expect.stringContaining('slot feed is idle, and holds back 7Gi of WAL'),
    expect.stringContaining('so it grows to 30Gi'),
  ]);
});

describe('status and doctor say why a volume cannot grow', () => {
  test.each<[string, () => Disks]>([
    ['reached its ceiling of 20Gi', () => holding(17, { ...GROWING, growTo: '20Gi' })],
    [
      'Kubernetes refuses 30Gi',
      () => {
        const disks = holding(17);
        const { k8s } = disks;
        k8s.faults.forbids = ({ writes }) => writes && k8s.writes.length === 1;
        return disks;
      },
    ],
    [
      'still waits for 30Gi (too many modifications)',
      () => {
        const disks = holding(17);
        disks.k8s.patch(CLAIM, 'orders-1', {
          spec: { resources: { requests: { storage: '30Gi' } } },
          status: { conditions: [{ type: 'Resizing', message: 'too many modifications' }] },
        });
        return disks;
      },
    ],
  ])('%s', async (why, arrange) => {
    const disks = arrange();
    disks.slots = [IDLE_SLOT];
    await grow(disks);
    expect(await statusText(disks)).toMatch(/slot feed is idle.*cannot grow/);
    expect(await statusText(disks)).toContain(why);
    expect((await runDoctor(disks.k8s)).findings).toMatchObject([
      {
        code: 'GrowthBlocked',
        evidence: [expect.stringContaining('slot feed'), expect.stringContaining(why)],
      },
    ]);
    disks.used = () => 4;
    await grow(disks);
    expect(await statusText(disks)).not.toContain('cannot grow');
  });

  test('doctor knows of a class that cannot expand before that is needed', async () => {
    const { k8s } = new Disks();
    k8s.patch('StorageClass', 'fast', { allowVolumeExpansion: false });
    expect((await runDoctor(k8s)).findings).toMatchObject([{ code: 'GrowthBlocked' }]);
  });
});

test('an instance that has stopped for lack of room grows once, while it waits to start', async () => {
  const disks = new Disks();
  disks.stop();
  await grow(disks);
  disks.expand();
  disks.k8s.wait(600);
  await grow(disks);
  expect(disks.size()).toBe('40Gi');
});

describe('a new instance, which is made at the size of the file', () => {
  function grown(): Disks {
    const disks = holding(24);
    disks.k8s.patch(CLAIM, 'orders-1', { spec: { resources: { requests: { storage: '45Gi' } } } });
    disks.expand();
    return disks;
  }

  test('gets room for what the primary holds', async () => {
    const disks = grown();
    disks.addClaim('orders-2', '20Gi');
    await grow(disks);
    expect([disks.size(), disks.size('orders-2')]).toEqual(['45Gi', '40Gi']);
  });

  test('gets a claim that its snapshot fits in, though each process takes one step', async () => {
    const disks = grown();
    const dataSource = { kind: 'VolumeSnapshot', name: 'nightly' };
    disks.addClaim('orders-2', '20Gi', {
      metadata: { annotations: { 'volume.kubernetes.io/selected-node': 'one', own: 'kept' } },
      spec: { dataSource },
      status: { phase: 'Pending' },
    });
    await grow(disks);
    await grow(disks);
    const { metadata, spec } = disks.k8s.find(CLAIM, 'orders-2');
    expect([disks.size('orders-2'), spec.dataSource]).toEqual(['45Gi', dataSource]);
    expect(metadata.annotations).toEqual({ own: 'kept' });
    expect(disks.k8s.find(CLAIM, 'orders-1').metadata.annotations).toEqual({});
  });
});

describe('the setting', () => {
  test('is refused below the size, and warns that it needs an image', () => {
    expect(() => render(fileWith({ ...GROWING, growTo: '10Gi' }))).toThrow(
      'databases.orders.storage.growTo: "10Gi" is below the size of 20Gi',
    );
    expect(render(withOrders({ storage: GROWING })).warnings).toMatchObject([
      { path: 'databases.orders.storage.growTo', message: expect.stringContaining('commandImage') },
    ]);
  });

  test.each<[string, object | string, object | string]>([
    ['safe', '20Gi', GROWING],
    ['safe', GROWING, { ...GROWING, growTo: '1Ti' }],
    ['redundancy', GROWING, { ...GROWING, growTo: '30Gi' }],
    ['redundancy', GROWING, '20Gi'],
  ])('is ranked %s from %j to %j', (risk, before, after) => {
    const [base, head] = [before, after].map((storage) => sideOf(render(fileWith(storage))));
    const risks = compare(base, head).map((change) => change.risk);
    expect([...new Set([...risks, 'safe'])]).toEqual([...new Set([risk, 'safe'])]);
  });
});
