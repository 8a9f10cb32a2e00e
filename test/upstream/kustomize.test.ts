import { type EnvironmentFile, type Manifest, render } from 'keelson';
import * as path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { gitopsTree } from '../../charts/environment/gitops-tree';
import { NEVER_PRUNED } from '../../charts/units/protection';
import { describeObject } from '../../core/manifest';
import { loadEnvironment } from '../../project/files/load-environment';
import { bundleObjects, upstreamSource } from '../../project/files/upstream-files';
import { synthesize } from '../../project/synth/synth';
import k3d from '../../stacks/k3d';
import { RESTORE, withEtcd } from '../support/etcd-files';
import { scratchFolders, writeFiles } from '../support/folders';
import { run, succeeding } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const mirror = process.env.KEELSON_MIRROR && path.resolve(process.env.KEELSON_MIRROR);
const PLATFORM = {
  mirror,
  // The test mirror lacks cert-manager's install bundle.
  certManager: { external: Boolean(mirror) },
};

const byIdentity = (objects: Manifest[]) =>
  Object.fromEntries(objects.map((object) => [describeObject(object), object]));

async function kustomize(folder: string): Promise<Record<string, any>> {
  const { stdout } = await succeeding(run('kustomize', ['build', folder]));
  return byIdentity(parseAllDocuments(stdout).map((document) => document.toJS()));
}

/** Renders an environment, expects kustomize and Pulumi to get the same, and returns that. */
async function expectAgreement(environment: EnvironmentFile): Promise<Record<string, any>> {
  const root = scratch({ 'stacks/test.json': JSON.stringify(environment) });
  await synthesize([], root, path.join(root, 'out'));
  const built = await kustomize(path.join(root, 'out', environment.name));

  const loaded = await loadEnvironment('test', root);
  const source = { ...upstreamSource(loaded), cache: path.join(root, 'cache') };
  const { units } = loaded.rendering;
  const bundles = units.flatMap((unit) => unit.bundles);
  const upstream = await Promise.all(bundles.map((bundle) => bundleObjects(source, bundle)));
  const registered = byIdentity([...upstream.flat(), ...units.flatMap((unit) => unit.objects)]);

  expect(Object.keys(built).sort()).toEqual(Object.keys(registered).sort());
  for (const [name, object] of Object.entries(registered)) expect(built[name]).toEqual(object);
  return built;
}

const MANAGER = 'Deployment cnpg-system/cnpg-controller-manager';

test('kustomize builds the example into the objects that Pulumi registers', async () => {
  const built = await expectAgreement({ ...k3d, ...PLATFORM });
  expect(Object.keys(built)).toEqual(expect.arrayContaining([MANAGER, 'Cluster shop/orders']));
  const containers = Object.values(built).filter(
    ({ kind, metadata }) => kind === 'CustomResourceDefinition' || metadata.name === 'cnpg-system',
  );
  expect(containers.length).toBeGreaterThan(10);
  for (const { metadata } of containers) expect(metadata.annotations).toMatchObject(NEVER_PRUNED);
});

test('they agree on typed operator settings and on overrides', async () => {
  const tolerations = [{ key: 'control-plane', operator: 'Exists' as const }];
  const manager = {
    name: 'manager',
    env: [{ name: 'WATCH_NAMESPACE', value: 'on' }],
    ports: [{ name: 'pprof', containerPort: 6060, protocol: 'TCP' }],
    volumeMounts: [{ name: 'scratch-data', mountPath: '/tmp' }],
  };
  const built = await expectAgreement({
    ...SMALL,
    ...PLATFORM,
    images: { replace: { 'ghcr.io': 'mirror.corp.net' }, pullSecrets: ['pull'] },
    operator: {
      resources: { requests: { cpu: 1 }, limits: { memory: '1Gi' } },
      placement: { nodes: ['one'], nodeSelector: { storage: 'true' }, tolerations },
      probes: { startup: { failureThreshold: 60 }, liveness: { timeoutSeconds: 5 } },
      overrides: {
        'Deployment/cnpg-controller-manager': {
          metadata: { annotations: { note: '1_000' } },
          spec: {
            replicas: 2,
            template: { spec: { containers: [manager], terminationGracePeriodSeconds: null } },
          },
        },
        'Service/cnpg-webhook-service': { spec: { ports: [{ port: 443, name: 'https' }] } },
        'ValidatingWebhookConfiguration/cnpg-validating-webhook-configuration': {
          webhooks: [{ name: 'vcluster.cnpg.io', timeoutSeconds: 20 }],
        },
      },
    },
  });
  const { replicas, template } = built[MANAGER].spec;
  expect([replicas, template.spec.tolerations]).toEqual([2, tolerations]);
  expect(template.spec.containers).toMatchObject([
    {
      image: expect.stringMatching(/^mirror\.corp\.net\//),
      resources: { requests: { cpu: '1' }, limits: { memory: '1Gi' } },
      startupProbe: { failureThreshold: 60, httpGet: expect.anything() },
    },
  ]);
});

test("they agree on etcd, whose operator's CRDs are three files", async () => {
  const built = await expectAgreement(withEtcd({ mirror }, { restores: [RESTORE] }));
  const { metadata } = built['CustomResourceDefinition etcdmembers.etcd-operator.cozystack.io'];
  expect(metadata.annotations).toMatchObject({ 'kustomize.toolkit.fluxcd.io/prune': 'disabled' });
});

test("text stays text for kustomize's own YAML reader", async () => {
  const texts = 'on y = << 0o14 014 0X1F 0b1 1e3 1_000 1_e3 -_1 1:30 2026-1-2 ~ .5'.split(' ');
  const data = Object.fromEntries(texts.map((text, at) => [`key${at}`, text]));
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'text' }, data };
  const { name, target } = SMALL;
  const folder = scratch();
  const rendering = render({ name, target, operator: { external: true }, objects: [object] });
  writeFiles(folder, Object.fromEntries(gitopsTree(rendering)));
  const list = await succeeding(run('kustomize', ['build', folder]));
  expect(parseAllDocuments(list.stdout).at(-1)!.toJS().data).toEqual(data);
});
