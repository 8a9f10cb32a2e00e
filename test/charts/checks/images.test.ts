import {
  APP,
  environment,
  expectPair,
  orders,
  overriding,
  pair,
  problemsOf,
} from '../../support/refusals';

const app = (image: string) => environment({ apps: { api: { ...APP, image } } });
const GOOD = 'registry.example.org/a:1';
const BAD = 'registry.default.svc/a:1';

test.each([
  ['registry.kube-system.svc.cluster.local:5000/api:1', 'names a Service'],
  ['registry.kube-system.svc/api:1', 'names a Service'],
  ...[
    '<registry>/api:1',
    '${REGISTRY}/api',
    'a.org/api:{{ tag }}'.replaceAll(' ', ''),
    'undefined/api:1',
    'a.org/api:undefined',
    'a.org/api:CHANGEME',
    'your-registry/api:1',
    'REGION-docker.pkg.dev/PROJECT_ID/api:1',
  ].map((image) => [image, 'placeholder']),
  ...['https://a.org/api:1', 'a.org/Api:1', 'a.org/api:', 'a.org//api', 'api@sha256:abc'].map(
    (image) => [image, 'is not an image name'],
  ),
])('%s: %s', (image, fault) => {
  expect(problemsOf(app(image))).toEqual([expect.stringMatching(`^apps.api.image: .* ${fault}`)]);
});

test.each([
  'nginx',
  'localhost:5000/api:v1_RC',
  'svc.example.org/svc/api:1',
  'a.org/team/todo:1',
  'a.org/todo-list:1',
  'registry.local/null-sink:1',
  `a.org/api@sha256:${'0'.repeat(64)}`,
  '[fd00::1]:5000/api',
])('%s is accepted', (image) => {
  expect(problemsOf(app(image))).toEqual([]);
});

const container = (image: string) => ({
  spec: { template: { spec: { containers: [{ name: 'manager', image }] } } },
});

test.each(
  [
    pair('operator.image', (image) => environment({ operator: { image } }), BAD, GOOD),
    pair(
      'operator.overrides',
      (image) =>
        environment({
          operator: { overrides: { 'Deployment/cnpg-controller-manager': container(image) } },
        }),
      BAD,
      GOOD,
    ),
    pair(
      'certManager.images.acmesolver',
      (acmesolver) => environment({ certManager: { images: { acmesolver } } }),
      BAD,
      GOOD,
    ),
    pair(
      'plugin.sidecarImage',
      (sidecarImage) => environment({ plugin: { sidecarImage } }),
      BAD,
      GOOD,
    ),
    pair(
      'plugin.sidecarImage',
      (sidecarImage) => environment({ plugin: { sidecarImage, external: true } }),
      BAD,
      GOOD,
    ),
    pair('poolers.rw.image', (image) => orders({ poolers: { rw: { image } } }), BAD, GOOD),
    pair(
      'image: "<registry>/postgresql:17.10"',
      (registry) =>
        environment({ apps: { api: { ...APP, database: 'orders' } } }, { image: { registry } }),
      '<registry>',
      'a.org',
    ),
    pair(
      'overrides.Cluster.spec.imageName',
      (host) => overriding('Cluster', { imageName: `${host}/pg:17` }),
      'a.b.svc',
      'a.org',
    ),
    pair(
      'images.replace["ghcr.io"]',
      (to) => environment({ images: { replace: { 'ghcr.io': to } } }),
      'cache.infra.svc:5000',
      'cache.example.org',
    ),
    pair(
      'objects[0].spec.template.spec.containers[0].image',
      (image) =>
        environment({
          objects: [
            { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'a' }, ...container(image) },
          ],
        }),
      BAD,
      GOOD,
    ),
  ].map((row) => [row[0], row] as const),
)('finds a bad image in %s', (_, row) => expectPair(row));
