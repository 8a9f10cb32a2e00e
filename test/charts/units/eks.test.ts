import { render } from 'keelson';
import { expectPair, pair, problemsOf } from '../../support/refusals';
import { all, environmentWith, names, one, ORDERS, unit } from './support';

const EKS = { kind: 'eks', context: 'prod', cluster: 'main', region: 'eu-west-1' };
const KEYLESS = { kind: 's3', bucket: 'archive' };
const ROLE = 'arn:aws:iam::111122223333:role/mine';
const onEks = (target = {}, store = {}, more: any = {}) =>
  environmentWith(
    {},
    {
      ...more,
      target: { ...EKS, ...target },
      stores: { main: { ...KEYLESS, ...store }, ...more.stores },
    },
  );

describe('volumes', () => {
  test("get an encrypted gp3 class that can grow, and is not the cluster's default", () => {
    const rendering = render(onEks());
    expect(all(rendering, 'StorageClass')).toEqual([
      {
        apiVersion: 'storage.k8s.io/v1',
        kind: 'StorageClass',
        metadata: { name: 'keelson-prod-gp3' },
        provisioner: 'ebs.csi.aws.com',
        parameters: { type: 'gp3', encrypted: 'true' },
        volumeBindingMode: 'WaitForFirstConsumer',
        allowVolumeExpansion: true,
      },
    ]);
    expect(one(rendering, 'Cluster').spec.storage.storageClass).toBe('keelson-prod-gp3');
    expect(unit(rendering, 'database-orders')!.dependsOn).toContain('volumes');
  });

  test("in Auto Mode, get that mode's driver and nodes", () => {
    expect(all(render(onEks({ autoMode: true })), 'StorageClass')).toMatchObject([
      {
        provisioner: 'ebs.csi.eks.amazonaws.com',
        allowedTopologies: [{ matchLabelExpressions: [{ values: ['auto'] }] }],
      },
    ]);
  });

  test("get the target's class if it names one, and none is added", () => {
    const rendering = render(onEks({ storageClass: 'io2' }));
    expect(names(all(rendering, 'StorageClass'))).toEqual([]);
    expect(one(rendering, 'Cluster').spec.storage.storageClass).toBe('io2');
  });
});

describe('a store with no credentials', () => {
  test("is reached in the target's region, with the pod's role and never the node's", () => {
    const rendering = render(onEks());
    const { configuration, instanceSidecarConfiguration } = one(rendering, 'ObjectStore').spec;
    expect(configuration.s3Credentials).toEqual({ inheritFromIAMRole: true });
    expect(instanceSidecarConfiguration.env).toEqual([
      { name: 'AWS_DEFAULT_REGION', value: 'eu-west-1' },
      { name: 'AWS_EC2_METADATA_DISABLED', value: 'true' },
    ]);
    expect(one(rendering, 'ServiceAccount').metadata.annotations ?? {}).toEqual({});
  });

  test("opens a database's and a replica's network policy to Pod Identity, and not to the node's metadata", () => {
    const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
    const rendering = render(onEks({}, {}, { networkPolicies: true, replicas: { drill } }));
    for (const name of ['database-orders', 'replica-drill']) {
      const policies = unit(rendering, name)!.objects.filter(
        ({ kind }) => kind === 'NetworkPolicy',
      );
      expect(policies.flatMap(({ spec }: any) => spec.egress)).toContainEqual({
        to: [{ ipBlock: { cidr: '169.254.170.23/32' } }, { ipBlock: { cidr: 'fd00:ec2::23/128' } }],
        ports: [{ protocol: 'TCP', port: 80 }],
      });
      expect(JSON.stringify(policies)).not.toContain('169.254.169.254');
    }
  });

  test("holds etcd snapshots in the target's region, with keys of the strategy's", () => {
    const etcd = {
      coord: { namespace: 'shop', version: '3.6.5', storage: '1Gi', backup: { strategy: 'main' } },
    };
    const file = (s3: object) =>
      onEks(
        {},
        {},
        {
          etcd,
          etcdStrategies: { main: { store: 'main', s3 } },
          commandImage: 'r.example/keelson:1',
        },
      );
    expect(problemsOf(file({})).join()).toContain('name one in "s3.credentialsSecret"');
    expect(JSON.stringify(render(file({ credentialsSecret: 'keys' })).etcd)).toContain(
      'https://s3.eu-west-1.amazonaws.com',
    );
  });
});

test.each([{ iamRole: ROLE }, { iamRole: true }, { credentialsSecret: 'keys' }])(
  'a store with %j is rendered as on any other target',
  (store) => {
    const file = onEks({ storageClass: 'io2' }, store, { networkPolicies: true });
    const target = { kind: 'kubernetes', context: 'prod', storageClass: 'io2' };
    expect(render(file).units).toEqual(render({ ...file, target }).units);
  },
);

const copying = (own: object, source: object, copyOf = {}) => {
  const copy = { ...ORDERS, backup: { store: 'own' }, copyOf: { database: 'orders', ...copyOf } };
  return onEks({}, source, {
    stores: { own: { ...KEYLESS, bucket: 'own', ...own } },
    databases: { copy },
  });
};

test.each([
  pair(
    'target.cluster: ',
    (cluster) => onEks({ cluster }),
    'arn:aws:eks:eu-west-1:1:cluster/a',
    'Shop_1',
  ),
  pair('target.cluster: ', (cluster) => onEks({ cluster }), 'a'.repeat(101), 'a'.repeat(100)),
  pair('target.region: ', (region) => onEks({ region }), 'eu-west-1a', 'us-gov-west-1'),
  pair('target.region: ', (region) => onEks({ region }), undefined, 'eusc-de-east-1'),
  pair(
    'stores.main.bucket: "a_b" is not',
    (store) => onEks({}, { bucket: 'a_b', ...store }),
    {},
    { external: true },
  ),
  pair('stores.main.bucket: ', (bucket) => onEks({}, { bucket }), 'a'.repeat(64), 'a'.repeat(63)),
  pair('stores.main.bucket: ', (bucket) => onEks({}, { bucket }), '10.0.0.1', '10.0.0.1a'),
  pair('stores.main.path: ', (path) => onEks({}, { path }), 'pg/*', 'pg'),
  pair(
    'stores.main: has no credentials',
    (store) => onEks({}, { endpoint: 'https://s3.example.org', ...store }),
    {},
    { credentialsSecret: 'keys' },
  ),
  pair(
    'databases.copy: would reach main with a role that Pulumi makes and own with',
    (source) => copying({ iamRole: ROLE }, source),
    {},
    { iamRole: ROLE },
  ),
  pair(
    'databases.copy: would reach own with a role that Pulumi makes and main with',
    (copyOf) => copying({}, { iamRole: true }, copyOf),
    {},
    { credentialsSecret: 'reader' },
  ),
])('refused: %s', (...given) => expectPair(given));
