import { Testing } from 'cdk8s';
import { bundlesIn, CertManager, CloudNativePgOperator, patchBundle } from 'keelson';
import { only } from '../support/chart';

const deployment = (name: string, container: object) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: { template: { spec: { containers: [container] } } },
});

test('the operator adds a pinned reference to a chart, and no object', () => {
  const chart = Testing.chart();
  new CloudNativePgOperator(chart, 'Operator');
  expect(Testing.synth(chart)).toEqual([]);
  expect(bundlesIn(chart)).toMatchObject([
    {
      url: 'https://raw.githubusercontent.com/cloudnative-pg/cloudnative-pg/v1.30.2/releases/cnpg-1.30.2.yaml',
      mirrorPath: 'cloudnative-pg/1.30.2/cnpg-1.30.2.yaml',
    },
  ]);
});

test("the operator's settings change only what they name, and its image in both places", () => {
  const { reference } = new CloudNativePgOperator(Testing.chart(), 'Operator', {
    image: 'example.org/operator:1',
    probes: { liveness: { timeoutSeconds: 5 } },
  });
  const env = [{ name: 'OPERATOR_IMAGE_NAME', value: 'old' }, { name: 'OTHER' }];
  const manager = { name: 'manager', image: 'old', env, livenessProbe: { httpGet: { port: 1 } } };
  const patched = patchBundle(reference, [deployment('cnpg-controller-manager', manager)]);
  expect(only(patched, 'Deployment').spec.template.spec.containers).toEqual([
    {
      name: 'manager',
      image: 'example.org/operator:1',
      imagePullPolicy: 'IfNotPresent',
      env: [{ name: 'OPERATOR_IMAGE_NAME', value: 'example.org/operator:1' }, { name: 'OTHER' }],
      livenessProbe: { httpGet: { port: 1 }, timeoutSeconds: 5 },
    },
  ]);
  expect(() => patchBundle(reference, [])).toThrow('no Deployment named cnpg-controller-manager');
});

test('cert-manager elects its leaders at home, and gets only probes that upstream has', () => {
  const { reference } = new CertManager(Testing.chart(), 'CertManager', {
    images: { acmesolver: 'example.org/solver:1' },
    probes: { readiness: { timeoutSeconds: 5 } },
  });
  const leaders = ['cert-manager', 'cert-manager-cainjector'];
  const patched = patchBundle(reference, [
    deployment('cert-manager', { name: 'cert-manager-controller', args: [] }),
    deployment('cert-manager-cainjector', { name: 'cert-manager-cainjector', args: [] }),
    deployment('cert-manager-webhook', { name: 'cert-manager-webhook' }),
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'cert-manager-webhook' },
    },
    ...leaders.flatMap((name) =>
      ['Role', 'RoleBinding'].map((kind) => ({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind,
        metadata: { name: `${name}:leaderelection`, namespace: 'kube-system' },
      })),
    ),
  ]);
  const main = (name: string) => only(patched, 'Deployment', name).spec.template.spec.containers[0];
  expect(JSON.stringify(patched)).not.toContain('kube-system');
  expect(main('cert-manager').args).toEqual([
    '--acme-http01-solver-image=example.org/solver:1',
    '--leader-election-namespace=cert-manager',
  ]);
  expect(only(patched, 'ValidatingWebhookConfiguration').metadata.annotations).toEqual({
    'admissions.enforcer/disabled': 'true',
  });
  expect(main('cert-manager').readinessProbe).toBeUndefined();
  expect(main('cert-manager-webhook').readinessProbe).toEqual({ timeoutSeconds: 5 });
});
