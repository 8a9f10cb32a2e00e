import { render } from 'keelson';
import eks from '../../../stacks/eks';
import gke from '../../../stacks/gke';
import k3d from '../../../stacks/k3d';
import k3s from '../../../stacks/k3s';
import { all, API, names, one, renderWith, unit } from './support';

const external = { external: true };
const installed = (more: object) =>
  renderWith({}, more)
    .units.filter(({ bundles }) => bundles.length > 0)
    .map(({ name }) => name);

test.each([
  [{}, ['cert-manager', 'cloudnative-pg', 'barman-cloud']],
  [{ certManager: external }, ['cloudnative-pg', 'barman-cloud']],
  [{ plugin: { certificates: 'self-signed' } }, ['cloudnative-pg', 'barman-cloud']],
  [{ operator: external, plugin: external }, []],
])('with %j, it installs %j', (more, expected) => expect(installed(more)).toEqual(expected));

test("the plugin goes into the namespace of someone else's operator, which is not created", () => {
  const rendering = renderWith({}, { operator: { external: true, namespace: 'pg' } });
  expect(one(rendering, 'Deployment', 'barman-cloud').metadata.namespace).toBe('pg');
  expect(names(all(rendering, 'Namespace'))).toEqual(['shop']);
});

test('a namespace is made unless it is external, and protected only if it holds data', () => {
  const apps = { api: { ...API, namespace: 'web' }, old: { ...API, namespace: 'theirs' } };
  const namespaces = { theirs: external, web: { labels: { team: 'web' } } };
  expect(
    all(renderWith({}, { apps, namespaces }), 'Namespace').map(({ metadata }) => metadata),
  ).toEqual([
    { name: 'shop', annotations: expect.objectContaining({ 'keelson.dev/protected': 'true' }) },
    { name: 'web', labels: { team: 'web' } },
  ]);
});

test('objects go before a database, into its namespace unless they name one or have none', () => {
  const object = (kind: string, metadata: object) => ({
    apiVersion: 'external-secrets.io/v1',
    kind,
    metadata,
  });
  const before = [
    object('ExternalSecret', { name: 's3-keys' }),
    object('SecretStore', { name: 'vault', namespace: 'default' }),
    object('ClusterSecretStore', { name: 'vault' }),
  ];
  const rendering = renderWith({ before });
  expect(
    unit(rendering, 'before-orders')!.objects.map(({ metadata }) => metadata.namespace),
  ).toEqual(['shop', 'default', undefined]);
  expect(unit(rendering, 'database-orders')!.dependsOn).toContain('before-orders');
});

test('the examples run the same workloads, and only k3d warns', () => {
  const workloads = (file: object) => {
    const { units, warnings } = render(file);
    const ours = units.filter(({ role }) => role === 'database' || role === 'app');
    return [ours.map(({ name }) => name).join(), warnings.length > 0];
  };
  const same = 'database-orders,app-alerts,app-api';
  expect([k3d, k3s, gke, eks].map(workloads)).toEqual([
    [same, true],
    [same, false],
    [same, false],
    [same, false],
  ]);
});

test('k3s has retained iSCSI volumes tied to nodes, and a pinned operator with lenient probes', () => {
  const rendering = render(k3s);
  expect(one(rendering, 'PersistentVolume', 'storage-2-wal-a').spec).toMatchObject({
    storageClassName: 'iscsi',
    persistentVolumeReclaimPolicy: 'Retain',
    iscsi: { targetPortal: '192.0.2.10:3260', iqn: 'iqn.2000-01.org.example:storage-2-wal-a' },
    nodeAffinity: {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ values: ['storage-2'] }] }] },
    },
  });
  const [patch]: any = unit(rendering, 'cloudnative-pg')!.bundles[0]!.patches;
  expect(patch.merge.spec.template.spec).toMatchObject({
    nodeSelector: { storage: 'primary' },
    tolerations: [
      { key: 'node-role.kubernetes.io/control-plane' },
      { key: 'node-role.kubernetes.io/master' },
    ],
    containers: [
      {
        resources: {
          requests: { cpu: '250m', memory: '512Mi' },
          limits: { cpu: '500m', memory: '1Gi' },
        },
        startupProbe: { timeoutSeconds: 5, failureThreshold: 60 },
        livenessProbe: { timeoutSeconds: 5, failureThreshold: 6 },
      },
    ],
  });
});

test('on GKE every image comes from Artifact Registry', () => {
  const text = JSON.stringify(render(gke).units);
  const images = [...text.matchAll(/"image(?:Name)?":"([^/]+)/g)].map(([, registry]) => registry);
  expect(new Set(images)).toEqual(new Set(['europe-west1-docker.pkg.dev']));
  expect(text).not.toMatch(/(ghcr|quay|docker)\.io\//);
});
