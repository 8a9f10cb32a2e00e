import { Testing } from 'cdk8s';
import { BarmanCloudPlugin, type BarmanCloudPluginProps, bundlesIn, secretsIn } from 'keelson';
import { expectRestricted, identities, only, podOf } from '../support/chart';

function build(props?: BarmanCloudPluginProps) {
  const chart = Testing.chart();
  new BarmanCloudPlugin(chart, 'Plugin', props);
  return { objects: Testing.synth(chart), secrets: secretsIn(chart), bundles: bundlesIn(chart) };
}

test('its names are fixed, and its pod is restricted', () => {
  const { objects } = build();
  expect(identities(objects)).toEqual([
    'ServiceAccount cnpg-system/plugin-barman-cloud',
    'ClusterRole plugin-barman-cloud',
    'ClusterRoleBinding plugin-barman-cloud',
    'Role cnpg-system/barman-cloud-leader-election',
    'RoleBinding cnpg-system/barman-cloud-leader-election',
    'Issuer cnpg-system/barman-cloud-selfsigned',
    'Certificate cnpg-system/barman-cloud-server',
    'Certificate cnpg-system/barman-cloud-client',
    'Service cnpg-system/barman-cloud',
    'Deployment cnpg-system/barman-cloud',
  ]);
  const { selector } = only(objects, 'Deployment').spec;
  expect(selector).toEqual({ matchLabels: { app: 'barman-cloud' } });
  expectRestricted(podOf(objects));
});

test("it follows the operator's namespace", () => {
  const { objects, secrets } = build({ operator: { namespace: 'elsewhere' } });
  expect(JSON.stringify([objects, secrets])).not.toContain('cnpg-system');
  expect(only(objects, 'Service').metadata.namespace).toBe('elsewhere');
});

test('one version sets the image, the sidecar and the CRD', () => {
  expect(build().bundles[0]!.url).toContain('/v0.15.0/');
  const { objects, bundles } = build({ version: '0.14.0' });
  expect(bundles[0]!.url).toContain('/v0.14.0/');
  expect(podOf(objects).containers[0]).toMatchObject({
    image: 'ghcr.io/cloudnative-pg/plugin-barman-cloud:v0.14.0',
    env: [{ value: 'ghcr.io/cloudnative-pg/plugin-barman-cloud-sidecar:v0.14.0' }],
  });
});

test('self-signed certificates need nothing of cert-manager', () => {
  const { objects, secrets } = build({ certificates: 'self-signed' });
  expect(objects.filter(({ apiVersion }) => apiVersion.startsWith('cert-manager'))).toEqual([]);
  expect(secrets).toMatchObject([
    {
      name: 'barman-cloud-server-tls',
      recipe: { kind: 'self-signed', commonName: 'barman-cloud' },
    },
    { name: 'barman-cloud-client-tls', recipe: { kind: 'self-signed', use: 'client' } },
  ]);
  expect(build().secrets.map(({ recipe }) => recipe.kind)).toEqual(['external', 'external']);
});
