import { render } from 'keelson';
import { parse, parseAllDocuments } from 'yaml';
import { gitopsTree } from '../../../charts/environment/gitops-tree';
import { sideOf } from '../../../charts/environment/side';
import { ETCD, S3 } from '../../support/etcd-files';
import { APP, DATABASE, environment, expectPair, pair } from '../../support/refusals';

const FLUX = { kind: 'flux' };
const ARGO = { kind: 'argocd', repoURL: 'https://example.org/team/gitops.git' };

const file = (gitops?: object) =>
  environment({
    gitops,
    databases: { scratch: { ...DATABASE, protect: false } },
    apps: { api: { ...APP, database: 'orders' } },
    etcdStrategies: { nightly: { s3: S3 } },
    etcd: { coord: ETCD },
    commandImage: 'example.org/keelson:1',
    replicas: { copy: { namespace: 'copies', intent: 'verify', source: { database: 'orders' } } },
  });

function reconcilers(gitops: object) {
  const rendering = render(file(gitops));
  const [roots, children]: any[] = rendering.reconcilers.map(({ objects }) => objects);
  const of = (unit: string) => children.find((it: any) => it.metadata.name === `prod-${unit}`);
  return { rendering, root: roots[0], children: children as any[], of };
}

const KEPT = [
  ...['namespaces', 'cert-manager', 'cloudnative-pg', 'barman-cloud', 'operator-etcd'],
  ...['database-orders', 'etcd-coord'],
];
const REMOVED = ['database-scratch', 'replica-copy', 'app-api'];

describe.each([FLUX, ARGO])('under $kind', (gitops) => {
  const { rendering, root, children } = reconcilers({ ...gitops, path: './clusters/' });
  const tree = gitopsTree(rendering);
  const folderOf = ({ spec }: any) => (spec.path ?? `./${spec.source.path}`) as string;

  test('the root applies one object for each unit, and each of those its folder', () => {
    expect(folderOf(root)).toBe('./clusters/prod/gitops');
    expect(children.map(folderOf)).toEqual(
      rendering.units.map(({ name }) => `./clusters/prod/${name}`),
    );
    expect(parse(tree.get('gitops/kustomization.yaml')!).resources).toEqual(['objects.yaml']);
  });

  test('the files of a tree without it stay as they are', () => {
    expect([...tree]).toEqual(expect.arrayContaining([...gitopsTree(render(file()))]));
  });

  test('the tree holds exactly the objects that a review compares', () => {
    const written = [...tree]
      .filter(([path]) => path.endsWith('/objects.yaml'))
      .flatMap(([, text]) => parseAllDocuments(text).map((document) => document.toJS()));
    expect(written).toEqual(sideOf(rendering).objects);
    expect(written).toContainEqual(root);
  });
});

describe('Flux', () => {
  const { rendering, root, children, of } = reconcilers(FLUX);

  test('a unit waits for the root and for what it depends on', () => {
    for (const { name, dependsOn } of rendering.units) {
      const expected = ['gitops', ...dependsOn].map((unit) => ({ name: `prod-${unit}` }));
      expect(of(name).spec.dependsOn).toEqual(expected);
    }
  });

  test('the root waits for no unit, since each waits for it', () => {
    expect(Object.keys(root.spec).filter((key) => /wait|health|depends/.test(key))).toEqual([]);
  });

  test('a server is judged alone, by rules for its kind, and other units as a whole', () => {
    for (const [unit, kind] of [
      ['database-orders', 'Cluster'],
      ['etcd-coord', 'EtcdCluster'],
    ]) {
      expect(of(unit!).spec).toMatchObject({
        healthChecks: [{ kind }],
        healthCheckExprs: [{ kind }],
      });
      expect(of(unit!).spec.wait).toBeUndefined();
    }
    expect(of('cloudnative-pg').spec.wait).toBe(true);
  });

  test('deleting a Kustomization removes only what is unprotected', () => {
    for (const { spec } of [root, ...KEPT.map(of)]) expect(spec.deletionPolicy).toBe('Orphan');
    for (const { spec } of REMOVED.map(of)) {
      expect(spec).toMatchObject({ prune: true, deletionPolicy: 'MirrorPrune' });
    }
  });

  test('none forces, substitutes or states whether it is suspended', () => {
    for (const { spec } of [root, ...children]) {
      expect([spec.force, spec.postBuild, spec.suspend]).toEqual([false, undefined, undefined]);
    }
  });
});

describe('Argo CD', () => {
  const { rendering, root, children, of } = reconcilers(ARGO);

  test('a unit is in a later wave than what it depends on', () => {
    const wave = (unit: string) => +of(unit).metadata.annotations['argocd.argoproj.io/sync-wave'];
    for (const { name, dependsOn } of rendering.units) {
      for (const earlier of dependsOn) expect(wave(name)).toBeGreaterThan(wave(earlier));
    }
    expect(wave('database-scratch')).toBe(wave('database-orders'));
  });

  test('deleting an Application removes only what is unprotected', () => {
    for (const { metadata } of [root, ...KEPT.map(of)]) expect(metadata.finalizers).toBeUndefined();
    for (const { metadata } of REMOVED.map(of)) {
      expect(metadata.finalizers).toEqual(['resources-finalizer.argocd.argoproj.io']);
    }
  });

  test('units are applied server-side and pruned last, and the root leaves a hold alone', () => {
    for (const { spec } of children) {
      expect(spec.syncPolicy.syncOptions).toEqual(['ServerSideApply=true', 'PruneLast=true']);
    }
    expect(root.spec.syncPolicy.syncOptions).toContain('RespectIgnoreDifferences=true');
    expect(root.spec.ignoreDifferences).toEqual([
      {
        group: 'argoproj.io',
        kind: 'Application',
        jsonPointers: ['/metadata/annotations/argocd.argoproj.io~1skip-reconcile'],
      },
    ]);
  });

  test('the API server makes every comparison, since it alone knows the defaults', () => {
    for (const { metadata } of [root, ...children])
      expect(metadata.annotations['argocd.argoproj.io/compare-options']).toBe(
        'ServerSideDiff=true',
      );
  });

  test('the tree holds the health checks that the waves need', () => {
    const { data } = parse(gitopsTree(rendering).get('argocd-cm.patch.yaml')!);
    expect(Object.keys(data)).toEqual(
      [
        'argoproj.io_Application',
        'etcd-operator.cozystack.io_EtcdCluster',
        'postgresql.cnpg.io_Cluster',
      ].map((kind) => `resource.customizations.health.${kind}`),
    );
  });
});

const flux = (settings: object) => environment({ gitops: { ...FLUX, ...settings } });
const argo = (settings: object) => environment({ gitops: { ...ARGO, ...settings } });
const withSpec = (spec: object) => flux({ overrides: { Kustomization: { spec } } });
const annotated = (key: string) =>
  argo({ overrides: { Application: { metadata: { annotations: { [key]: 'false' } } } } });
const OVERRIDE = 'gitops.overrides.Kustomization.spec';
const HARMLESS = { serviceAccountName: 'deployer' };

test.each([
  pair('gitops.path', (path) => flux({ path }), '../up', '.'),
  pair('gitops.interval', (interval) => flux({ interval }), '1d', '24h'),
  pair('gitops.repoURL', (repoURL) => argo({ repoURL }), 'https://t@a.org/r', 'ssh://git@a.org/r'),
  pair(`${OVERRIDE}.suspend: would resume`, withSpec, { suspend: false }, HARMLESS),
  pair(`${OVERRIDE}.force: lets`, withSpec, { force: true }, HARMLESS),
  pair(`${OVERRIDE}.postBuild: would mangle`, withSpec, { postBuild: {} }, HARMLESS),
  pair('gitops.overrides.Application', annotated, 'argocd.argoproj.io/skip-reconcile', 'note'),
])('%s', (...given) => expectPair(given));
