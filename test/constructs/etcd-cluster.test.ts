import { EtcdCluster, type EtcdClusterProps, secretsIn } from 'keelson';
import { identities, only, synthesized } from '../support/chart';

function built(props: Partial<EtcdClusterProps> = {}) {
  const base = { name: 'coord', namespace: 'infra', version: '3.6.17', storage: { size: '2Gi' } };
  let cluster!: EtcdCluster;
  const objects = synthesized(
    (chart) => (cluster = new EtcdCluster(chart, 'Etcd', { ...base, ...props })),
  );
  return { cluster, objects, spec: only(objects, 'EtcdCluster').spec, secrets: secretsIn(cluster) };
}

const CERT_MANAGER = { kind: 'cert-manager', issuer: { name: 'ca' } } as const;

test('clients reach only voters, which no snapshot pod or learner is', () => {
  const { objects, cluster } = built();
  expect(only(objects, 'Service', 'coord-voters').spec.selector).toEqual({
    'etcd-operator.cozystack.io/cluster': 'coord',
    'etcd-operator.cozystack.io/role': 'voter',
  });
  expect(cluster.endpoint).toBe('http://coord-voters.infra.svc:2379');
});

test('by default it has three labelled members, and none of the fields that cannot be removed', () => {
  const { spec, secrets } = built();
  expect(spec).toMatchObject({
    replicas: 3,
    additionalMetadata: { labels: { 'keelson.dev/etcd': 'coord' } },
  });
  expect([spec.tls, spec.auth, spec.bootstrap]).toEqual([undefined, undefined, undefined]);
  expect(secrets).toEqual([]);
});

test('a node selector and a list of nodes become one affinity, since the CRD has no selector', () => {
  const { affinity } = built({
    placement: { nodeSelector: { disk: 'ssd' }, nodes: ['one'], spread: 'none' },
  }).spec;
  const matchExpressions = [
    { key: 'disk', operator: 'In', values: ['ssd'] },
    { key: 'kubernetes.io/hostname', operator: 'In', values: ['one'] },
  ];
  expect(affinity).toEqual({
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  });
});

test("cert-manager's certificates are referred to as Secrets, awaited, and bear our Service's name", () => {
  const { objects, spec, secrets, cluster } = built({
    tls: { ...CERT_MANAGER, clientCertificates: true },
    clusterDomain: 'k8s.example',
  });
  expect(spec.tls).toEqual({
    client: {
      serverSecretRef: { name: 'coord-etcd-server-tls' },
      operatorClientSecretRef: { name: 'coord-etcd-operator-tls' },
    },
    peer: { secretRef: { name: 'coord-etcd-peer-tls' } },
  });
  for (const { name, recipe } of secrets) {
    expect([recipe.kind, only(objects, 'Certificate', name).spec.secretName]).toEqual([
      'external',
      name,
    ]);
  }
  expect(secrets).toHaveLength(3);
  const members = ['*.coord.infra.svc', '*.coord.infra.svc.k8s.example'];
  const server = only(objects, 'Certificate', 'coord-etcd-server-tls').spec;
  expect(server.dnsNames).toEqual(
    expect.arrayContaining([
      ...members,
      new URL(cluster.endpoint).hostname,
      'coord-client.infra.svc',
      'localhost',
    ]),
  );
  expect(server.usages).toEqual(expect.arrayContaining(['server auth', 'client auth']));
  expect(only(objects, 'Certificate', 'coord-etcd-peer-tls').spec.dnsNames).toEqual(members);
});

test('given Secrets are only awaited', () => {
  const { objects, spec, secrets } = built({ tls: { kind: 'secrets', serverSecret: 'mine' } });
  expect(identities(objects)).toEqual(['Service infra/coord-voters', 'EtcdCluster infra/coord']);
  expect(spec.tls).toEqual({ client: { serverSecretRef: { name: 'mine' } } });
  expect(secrets).toMatchObject([
    { name: 'mine', recipe: { keys: ['tls.crt', 'tls.key', 'ca.crt'] } },
  ]);
});

test.each([
  [undefined, 'coord-etcd-root', { kind: 'password', username: 'root' }],
  [
    { config: 'root' },
    'coord-etcd-root',
    { kind: 'password', username: 'root', configKey: 'root' },
  ],
  [{ secret: 'mine' }, 'mine', { kind: 'external', keys: ['password'] }],
])('the root password %j is in %s', (rootPassword, name, recipe) => {
  const { spec, secrets } = built({ tls: CERT_MANAGER, auth: { rootPassword } });
  expect(spec.auth).toEqual({ enabled: true, rootCredentialsSecretRef: { name } });
  expect(secrets.find((secret) => secret.name === name)?.recipe).toEqual(recipe);
});
