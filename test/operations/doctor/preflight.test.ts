import { ApiError } from '../../../operations/cluster/api';
import { SMALL } from '../../support/small-environment';
import {
  Clinic,
  crashed,
  OPERATOR,
  operatorDeployment,
  UNAVAILABLE,
  unplaced,
  waiting,
  withOrders,
} from './support';

const TAPE = { placement: { nodeSelector: { disk: 'tape' } } };
const EXTERNAL = { ...SMALL, operator: { external: true }, plugin: { external: true } };
const expectStop = (run: Promise<unknown>, code: string) =>
  expect(run).rejects.toThrow(new RegExp(`^${code}: [^]*Nothing was changed`));
const expectWarning = (run: Promise<unknown>, code: string) =>
  expect(run).resolves.toEqual([expect.stringMatching(`^${code}: `)]);

function withNew(settings: object, others: object = {}) {
  const fresh = { ...SMALL.databases.orders, backup: false, ...settings };
  return { ...SMALL, databases: { ...SMALL.databases, fresh }, ...others };
}

test('a healthy environment passes without a look at pods or events', async () => {
  const clinic = new Clinic();
  expect(await clinic.preflight()).toEqual([]);
  expect(clinic.calls.filter((call) => /Pod|Event|probe|^get/.test(call))).toEqual([]);
});

test('a first install passes, though cert-manager has issued nothing yet', async () => {
  const clinic = new Clinic({ name: 'test', target: SMALL.target }).remove('Deployment', OPERATOR);
  expect(await clinic.preflight({ ...SMALL, plugin: {} })).toEqual([]);
});

describe('placement', () => {
  test('stops a selector that matches nothing, and too few nodes', async () => {
    await expectStop(new Clinic().preflight(withOrders(TAPE)), 'NoMatchingNode');
    const spread = (spread: string) => withOrders({ instances: 2, placement: { spread } });
    await expectStop(new Clinic().preflight(spread('required')), 'TooFewNodes');
    expect(await new Clinic().preflight(spread('preferred'))).toEqual([]);
  });

  test('passes the run that corrects the selector', async () => {
    const clinic = new Clinic(withOrders(TAPE));
    expect(await clinic.preflight(withOrders({ placement: { nodes: ['one'] } }))).toEqual([]);
  });

  const gke = { target: { kind: 'gke', context: 'c', storageClass: 'fast' } };
  const objects = [{ apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'tape' } }];
  const api = { ...SMALL.apps.api, ...TAPE, wait: false };
  test.each([
    ['on GKE', () => new Clinic().preflight(withOrders(TAPE, gke))],
    [
      "on a cloud's nodes",
      () =>
        new Clinic()
          .patch('Node', 'one', { spec: { providerID: 'aws:///i' } })
          .preflight(withOrders(TAPE)),
    ],
    ['when it is deployed like that', () => new Clinic(withOrders(TAPE)).preflight()],
    ['in a restore', () => new Clinic().preflight(withOrders(TAPE), { restoring: ['orders'] })],
    ["beside the user's own objects", () => new Clinic().preflight(withOrders(TAPE, { objects }))],
    [
      'for an application that is not awaited',
      () => new Clinic().preflight({ ...SMALL, apps: { api } }),
    ],
    ['when told to', () => new Clinic().preflight(withOrders(TAPE), { onlyWarn: true })],
  ])('only warns %s', (_, run) => expectWarning(run(), 'NoMatchingNode'));
});

describe('storage', () => {
  const disks = { storage: { size: '1Gi', storageClass: 'disks' } };

  test('stops a class that does not exist, unless the run or a volume provides it', async () => {
    await expectStop(new Clinic().preflight(withNew(disks)), 'MissingStorageClass');
    const volumes = { a: { size: '1Gi', node: 'one', source: { kind: 'local', path: '/a' } } };
    const staticVolumes = { disks: { external: true, volumes } };
    expect(await new Clinic().preflight(withNew(disks, { staticVolumes }))).toEqual([]);
  });

  test('needs a default class only for what is new', async () => {
    const clinic = new Clinic().remove('StorageClass', 'fast');
    expect(await clinic.preflight()).toEqual([]);
    await expectStop(clinic.preflight(withNew({})), 'MissingStorageClass');
  });
});

describe('Secrets', () => {
  test("stops for someone else's Secret or key, but not for one that the run makes", async () => {
    await expectStop(new Clinic().remove('Secret', 's3-keys').preflight(), 'MissingSecret');
    const keyless = new Clinic().patch('Secret', 's3-keys', { data: { AWS_ACCESS_KEY_ID: null } });
    await expect(keyless.preflight()).rejects.toThrow('it lacks AWS_ACCESS_KEY_ID');
    expect(await new Clinic().remove('Secret', 'orders-owner').preflight()).toEqual([]);
  });

  test('passes while the namespace does not exist', async () => {
    const clinic = new Clinic().remove('Secret', 's3-keys').remove('Namespace', 'shop');
    expect(await clinic.preflight()).toEqual([]);
  });

  test('only warns when an object of the run may fetch it', async () => {
    const before = [
      { apiVersion: 'external-secrets.io/v1', kind: 'ExternalSecret', metadata: { name: 's3' } },
    ];
    await expectWarning(
      new Clinic().remove('Secret', 's3-keys').preflight(withOrders({ before })),
      'MissingSecret',
    );
  });

  test('stops a new application that could not start, and warns of one that runs', async () => {
    const app = { ...SMALL.apps.api, envFromSecrets: ['tokens'] };
    await expectStop(new Clinic().preflight({ ...SMALL, apps: { web: app } }), 'MissingSecret');
    await expectWarning(new Clinic().preflight({ ...SMALL, apps: { api: app } }), 'MissingSecret');
  });

  test('stops for nothing that it may not read', async () => {
    const clinic = new Clinic().remove('Secret', 's3-keys');
    clinic.forbidden.add('Secret').add('Node');
    expect(await clinic.preflight(withOrders(TAPE))).toEqual([
      'not checked beforehand, as they cannot be listed: Node, Secret',
    ]);
  });
});

describe('an operator or plugin', () => {
  const broken = (pod: object, name = OPERATOR) =>
    new Clinic().patch('Deployment', name, UNAVAILABLE).patch('Pod', `${name}-1`, pod);
  const unpulled = waiting('manager', 'ImagePullBackOff');

  test('that is down stops a run which leaves it as it is', async () => {
    await expectStop(broken(unpulled).preflight(), 'ImageNotPulled');
    await expectStop(broken(crashed('manager')).preflight(EXTERNAL), 'Crashing');
    await expectStop(broken(crashed('barman-cloud'), 'barman-cloud').preflight(), 'Crashing');
  });

  test('is no obstacle to a run with a new image', async () => {
    const cure = operatorDeployment({ containers: [{ name: 'manager', image: 'operator:2' }] });
    await expectWarning(broken(unpulled).preflight(SMALL, {}, cure), 'ImageNotPulled');
  });

  test('is no obstacle to a run that takes its selector away', async () => {
    const spec = { nodeSelector: { disk: 'tape' } };
    const clinic = broken(unplaced('no match', spec));
    clinic.patch('Deployment', OPERATOR, { spec: { template: { spec } } });
    await expectWarning(clinic.preflight(), 'NoMatchingNode');
  });

  test('is no obstacle to a run that makes its certificate', async () => {
    const clinic = broken(crashed('barman-cloud'), 'barman-cloud');
    await expectWarning(
      clinic.remove('Secret', 'barman-cloud-server-tls').preflight(),
      'MissingCertificate',
    );
  });

  test('only warns while it is starting, or while an old pod serves', async () => {
    await expectWarning(
      broken(waiting('manager', 'ContainerCreating')).preflight(EXTERNAL),
      'NotReady',
    );
    const status = { replicas: 2, availableReplicas: 1 };
    await expectWarning(
      broken(unpulled).patch('Deployment', OPERATOR, { status }).preflight(),
      'ImageNotPulled',
    );
  });

  test('that is external must exist', async () => {
    await expectStop(
      new Clinic().remove('Service', 'barman-cloud').preflight(EXTERNAL),
      'MissingPlugin',
    );
    const clinic = new Clinic().remove('Deployment', OPERATOR);
    expect(await clinic.preflight(EXTERNAL)).toEqual([]);
    clinic.probeError = new ApiError(404, '404 page not found');
    await expectStop(clinic.preflight(EXTERNAL), 'MissingOperator');
  });
});
