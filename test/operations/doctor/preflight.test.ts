import { ApiError } from '../../../operations/kubernetes/api';
import { SMALL } from '../../support/small-environment';
import {
  crashed,
  findingsOf,
  healthyCluster,
  OPERATOR,
  operatorDeployment,
  runPreflight,
  UNAVAILABLE,
  unplaced,
  waiting,
  withOrders,
} from './support';

const TAPE = { placement: { nodeSelector: { disk: 'tape' } } };
const EKS = { kind: 'eks', context: 'c', cluster: 'main', region: 'eu-west-1' };
const EXTERNAL = { ...SMALL, operator: { external: true }, plugin: { external: true } };
const expectStop = (run: Promise<unknown>, code: string) =>
  expect(run).rejects.toThrow(new RegExp(`^${code}: [^]*Nothing was changed`));
const expectWarning = (run: Promise<unknown>, code: string) =>
  expect(run).resolves.toEqual([expect.stringMatching(`^${code}: `)]);

function withNew(settings: object, others: object = {}) {
  const fresh = { ...SMALL.databases.orders, backup: false, ...settings };
  return { ...SMALL, databases: { ...SMALL.databases, fresh }, ...others };
}

test('a healthy environment passes without reading pods or events', async () => {
  const k8s = healthyCluster();
  expect(await runPreflight(k8s)).toEqual([]);
  expect(k8s.session.calls.filter(({ name }) => /Pod|Event|^(try|get|logs)/.test(name))).toEqual(
    [],
  );
});

test('a first install passes, though cert-manager has issued nothing yet', async () => {
  const k8s = healthyCluster({ name: 'test', target: SMALL.target }).remove('Deployment', OPERATOR);
  expect(await runPreflight(k8s, { ...SMALL, plugin: {} })).toEqual([]);
});

test('a Kubernetes that is too old for the admission policies stops the run', async () => {
  const on = (version: string) => Object.assign(healthyCluster(), { version });
  await expectStop(runPreflight(on('v1.29.15+k3s1')), 'KubernetesTooOld');
  expect(await findingsOf(on('v1.29.15-eks-1'))).toEqual(['KubernetesTooOld admissionPolicy']);
  expect(await runPreflight(on('v1.29.15'), { ...SMALL, admissionPolicy: false })).toEqual([]);
  expect(await runPreflight(on('v1.30.0'))).toEqual([]);
});

describe('placement', () => {
  test('stops a selector that matches nothing, and too few nodes', async () => {
    await expectStop(runPreflight(healthyCluster(), withOrders(TAPE)), 'NoMatchingNode');
    const spread = (spread: string) => withOrders({ instances: 2, placement: { spread } });
    await expectStop(runPreflight(healthyCluster(), spread('required')), 'TooFewNodes');
    expect(await runPreflight(healthyCluster(), spread('preferred'))).toEqual([]);
  });

  test('passes the run that corrects the selector', async () => {
    const k8s = healthyCluster(withOrders(TAPE));
    expect(await runPreflight(k8s, withOrders({ placement: { nodes: ['one'] } }))).toEqual([]);
  });

  const gke = { target: { kind: 'gke', context: 'c', storageClass: 'fast' } };
  const objects = [{ apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'tape' } }];
  const api = { ...SMALL.apps.api, ...TAPE, wait: false };
  test.each([
    [
      'on EKS',
      () =>
        runPreflight(
          healthyCluster(),
          withOrders(TAPE, { target: { ...EKS, storageClass: 'fast' } }),
        ),
    ],
    ['on GKE', () => runPreflight(healthyCluster(), withOrders(TAPE, gke))],
    [
      "on a cloud's nodes",
      () =>
        runPreflight(
          healthyCluster().patch('Node', 'one', { spec: { providerID: 'aws:///i' } }),
          withOrders(TAPE),
        ),
    ],
    ['when it is deployed like that', () => runPreflight(healthyCluster(withOrders(TAPE)))],
    [
      'in a restore',
      () => runPreflight(healthyCluster(), withOrders(TAPE), { restoring: ['orders'] }),
    ],
    [
      "beside the user's own objects",
      () => runPreflight(healthyCluster(), withOrders(TAPE, { objects })),
    ],
    [
      'for an application that is not awaited',
      () => runPreflight(healthyCluster(), { ...SMALL, apps: { api } }),
    ],
    ['when told to', () => runPreflight(healthyCluster(), withOrders(TAPE), { onlyWarn: true })],
  ])('only warns %s', (_, run) => expectWarning(run(), 'NoMatchingNode'));
});

describe('storage', () => {
  const disks = { storage: { size: '1Gi', storageClass: 'disks' } };

  test('stops a class that does not exist, unless the run or a volume provides it', async () => {
    await expectStop(runPreflight(healthyCluster(), withNew(disks)), 'MissingStorageClass');
    const volumes = { a: { size: '1Gi', node: 'one', source: { kind: 'local', path: '/a' } } };
    const staticVolumes = { disks: { external: true, volumes } };
    expect(await runPreflight(healthyCluster(), withNew(disks, { staticVolumes }))).toEqual([]);
  });

  test.each([
    [false, 'ebs.csi.aws.com', 'ebs.csi.eks.amazonaws.com', 'set target.autoMode'],
    [true, 'ebs.csi.eks.amazonaws.com', 'ebs.csi.aws.com', 'remove target.autoMode'],
  ])(
    'on EKS with autoMode %s, needs no class but the driver %s',
    async (autoMode, right, wrong, fix) => {
      const file = withNew({}, { target: { ...EKS, autoMode } });
      const having = (name: string) => {
        const k8s = healthyCluster(withOrders({}, { target: file.target })).remove(
          'StorageClass',
          'fast',
        );
        k8s.api.create({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata: { name } });
        return k8s;
      };
      expect(await runPreflight(having(right), file)).toEqual([]);
      await expect(runPreflight(having(wrong), file)).rejects.toThrow(
        new RegExp(`^UnboundClaim: [^]*${right}[^]*${fix}[^]*Nothing was changed`),
      );
    },
  );

  test('needs a default class only for what is new', async () => {
    const k8s = healthyCluster().remove('StorageClass', 'fast');
    expect(await runPreflight(k8s)).toEqual([]);
    await expectStop(runPreflight(k8s, withNew({})), 'MissingStorageClass');
  });
});

describe('Secrets', () => {
  test("stops for someone else's Secret or key, but not for one that the run makes", async () => {
    await expectStop(runPreflight(healthyCluster().remove('Secret', 's3-keys')), 'MissingSecret');
    const keyless = healthyCluster().patch('Secret', 's3-keys', {
      data: { AWS_ACCESS_KEY_ID: null },
    });
    await expect(runPreflight(keyless)).rejects.toThrow('it lacks AWS_ACCESS_KEY_ID');
    expect(await runPreflight(healthyCluster().remove('Secret', 'orders-owner'))).toEqual([]);
  });

  test('passes while the namespace does not exist', async () => {
    const k8s = healthyCluster().remove('Secret', 's3-keys').remove('Namespace', 'shop');
    expect(await runPreflight(k8s)).toEqual([]);
  });

  test('only warns when an object of the run may fetch it', async () => {
    const before = [
      { apiVersion: 'external-secrets.io/v1', kind: 'ExternalSecret', metadata: { name: 's3' } },
    ];
    await expectWarning(
      runPreflight(healthyCluster().remove('Secret', 's3-keys'), withOrders({ before })),
      'MissingSecret',
    );
  });

  test('stops a new application that could not start, and warns of one that runs', async () => {
    const app = { ...SMALL.apps.api, envFromSecrets: ['tokens'] };
    await expectStop(
      runPreflight(healthyCluster(), { ...SMALL, apps: { web: app } }),
      'MissingSecret',
    );
    await expectWarning(
      runPreflight(healthyCluster(), { ...SMALL, apps: { api: app } }),
      'MissingSecret',
    );
  });

  test('stops for nothing that it may not read', async () => {
    const k8s = healthyCluster().remove('Secret', 's3-keys');
    k8s.faults.forbids = ({ name }) => /^(get|list) (Secret|Node)\b/.test(name);
    expect(await runPreflight(k8s, withOrders(TAPE))).toEqual([
      'not checked beforehand, as they cannot be listed: Node, Secret',
    ]);
  });
});

describe('an operator or plugin', () => {
  const broken = (pod: object, name = OPERATOR) =>
    healthyCluster().patch('Deployment', name, UNAVAILABLE).patch('Pod', `${name}-1`, pod);
  const unpulled = waiting('manager', 'ImagePullBackOff');

  test('that is down stops a run which leaves it as it is', async () => {
    await expectStop(runPreflight(broken(unpulled)), 'ImageNotPulled');
    await expectStop(runPreflight(broken(crashed('manager')), EXTERNAL), 'Crashing');
    await expectStop(runPreflight(broken(crashed('barman-cloud'), 'barman-cloud')), 'Crashing');
  });

  test('is no obstacle to a run with a new image', async () => {
    const fixed = operatorDeployment({ containers: [{ name: 'manager', image: 'operator:2' }] });
    await expectWarning(runPreflight(broken(unpulled), SMALL, {}, fixed), 'ImageNotPulled');
  });

  test('is no obstacle to a run that takes its selector away', async () => {
    const spec = { nodeSelector: { disk: 'tape' } };
    const k8s = broken(unplaced('no match', spec));
    k8s.patch('Deployment', OPERATOR, { spec: { template: { spec } } });
    await expectWarning(runPreflight(k8s), 'NoMatchingNode');
  });

  test('is no obstacle to a run that makes its certificate', async () => {
    const k8s = broken(crashed('barman-cloud'), 'barman-cloud');
    await expectWarning(
      runPreflight(k8s.remove('Secret', 'barman-cloud-server-tls')),
      'MissingCertificate',
    );
  });

  test('only warns while it is starting, or while an old pod serves', async () => {
    await expectWarning(
      runPreflight(broken(waiting('manager', 'ContainerCreating')), EXTERNAL),
      'NotReady',
    );
    const status = { replicas: 2, availableReplicas: 1 };
    await expectWarning(
      runPreflight(broken(unpulled).patch('Deployment', OPERATOR, { status })),
      'ImageNotPulled',
    );
  });

  test('that is external must exist', async () => {
    await expectStop(
      runPreflight(healthyCluster().remove('Service', 'barman-cloud'), EXTERNAL),
      'MissingPlugin',
    );
    const k8s = healthyCluster().remove('Deployment', OPERATOR);
    expect(await runPreflight(k8s, EXTERNAL)).toEqual([]);
    k8s.faults.dryRun = new ApiError(404, '404 page not found');
    await expectStop(runPreflight(k8s, EXTERNAL), 'MissingOperator');
  });
});
