import fc from 'fast-check';
import { render, type Rendering } from 'keelson';
import { withValues } from '../../../charts/environment/with-values';
import { RESTORE, strategy, withEtcd } from '../../support/etcd-files';
import { DATABASE, environment, expectPair, pair, STORE } from '../../support/refusals';

const VALUES: Record<string, string> = { HOST: 's3.amazonaws.com', BUCKET: 'kept', OTHER: 'x' };
const gitops = { kind: 'flux', substitute: VALUES };
const OPT_OUT = 'kustomize.toolkit.fluxcd.io/substitute';

/** Each object that names a store, with `text` wherever a user's text can stand beside it. */
function file(text: string) {
  const annotated = { metadata: { annotations: { bucket: text, json: `{"bucket":"${text}"}` } } };
  return withEtcd(
    {
      gitops,
      stores: { main: { ...STORE, endpoint: 'https://${HOST}', bucket: '${BUCKET}-pg' } },
      databases: { orders: { ...DATABASE, initdb: { sql: [`SELECT ${text}`] } } },
      replicas: {
        copy: {
          namespace: 'copies',
          intent: 'verify',
          source: { database: 'orders' },
          checks: [`SELECT '"destinationPath":"${text}"' <> ''`],
        },
      },
      sync: { schedule: '*/5 * * * *' },
      etcdStrategies: {
        nightly: { store: 'main', s3: { bucket: '{{ .Parameters.at }}-${BUCKET}' } },
      },
      overrides: { ObjectStore: annotated, EtcdCluster: annotated, CronJob: annotated },
    },
    { backup: { strategy: 'nightly', parameters: { at: '${OTHER}' } }, restores: [RESTORE] },
  );
}

/** Flux's rules: `$$` is a dollar, `${` opens a variable, and an object may opt out. */
function afterFlux({ units, reconcilers }: Rendering): unknown[] {
  return units.flatMap(({ objects }, at) => {
    const { postBuild } = reconcilers[1]!.objects[at]!.spec as any;
    return objects.map((object: any) => {
      const { [OPT_OUT]: optOut, ...others } = object.metadata.annotations ?? {};
      const annotations = Object.keys(others).length > 0 ? others : undefined;
      if (optOut || !postBuild) return { ...object, metadata: { ...object.metadata, annotations } };
      const fill = (found: string, name: string) =>
        found === '$$' ? '$' : (postBuild.substitute[name] ?? 'MANGLED');
      return JSON.parse(JSON.stringify(object).replace(/\$\$|\$\{(\w*)\}?/g, fill));
    });
  });
}

test('Flux ends with the very objects that operations plan with, whatever text they hold', () => {
  const piece = fc.constantFrom('$', '$$', '${BUCKET}', '${', '}', '${a:-b}', '\\', '"', 'é', '$1');
  const agree = fc.property(fc.string({ unit: piece, minLength: 1, maxLength: 5 }), (text) => {
    const written = render(file(text));
    const input = withValues(file(text), written.environment, new Map(Object.entries(VALUES)));
    const { units, databases, etcd } = render(input);
    expect(afterFlux(written)).toEqual(units.flatMap(({ objects }) => objects));
    expect(JSON.stringify(databases[0]!.objects)).toContain('s3://kept-pg/prod/shop/orders');
    expect(etcd[0]!.snapshots!.folder.bucket).toBe('x-kept');
  });
  fc.assert(agree, { seed: 1, numRuns: 20, examples: [['$$ ${BUCKET} $']] });
});

test('SQL stays readable in the tree, and only units with variables are substituted', () => {
  const input = file('$a$ ${BUCKET} $a$');
  const { units, databases, reconcilers } = render(input);
  const specOf = ({ objects }: any) => objects.find((it: any) => it.kind === 'Cluster').spec;
  expect(specOf(units.find(({ role }) => role === 'database'))).toEqual(specOf(databases[0]));
  const substituted = reconcilers[1]!.objects.filter(({ spec }: any) => spec.postBuild);
  expect(substituted.map(({ metadata }) => metadata.name).sort()).toEqual(
    ['database-orders', 'etcd-coord', 'replica-copy'].map((unit) => `prod-${unit}`),
  );
});

const store = (settings: object, more: object = { gitops }) =>
  environment({ stores: { main: { ...STORE, ...settings } }, ...more });
const bucket = (given: string) => store({ bucket: given });
const endpoint = (given: string) => store({ endpoint: given });
const under = (given?: object) => store({ bucket: '${BUCKET}' }, { gitops: given });
const policed = (given: string) => store({ endpoint: given }, { gitops, networkPolicies: true });
const inEtcd = (given?: object) => ({ ...strategy({ bucket: '${BUCKET}' }), gitops: given });
const inCluster = (given: string) =>
  environment({ gitops, stores: { main: { kind: 'in-cluster', bucket: given } } });
const overridden = (name: string) =>
  environment(
    { gitops },
    { overrides: { ObjectStore: { spec: { configuration: { endpointURL: `\${${name}}` } } } } },
  );
const UNFILLED = '"${BUCKET}" uses ${BUCKET}, which nothing fills in';
const FROM = { kind: 'flux', substituteFrom: [{ kind: 'Secret', name: 'settings' }] };

test.each([
  pair(`stores.main.bucket: ${UNFILLED}; write`, under, undefined, gitops),
  pair(`stores.main.bucket: ${UNFILLED}; write`, under, { kind: 'argocd', repoURL: 'a' }, gitops),
  pair(`stores.main.bucket: ${UNFILLED}; give`, under, { kind: 'flux' }, FROM),
  pair(`etcd.coord: ${UNFILLED}`, inEtcd, undefined, gitops),
  pair('databases.orders: "${NONE}" uses', overridden, 'NONE', 'HOST'),
  pair('stores.main.bucket', bucket, '${BUCKET:=a}', 'a-${BUCKET}'),
  pair('stores.main.bucket', bucket, '${BUCKET}/folder', '${BUCKET}'),
  pair('stores.main.bucket', inCluster, '${BUCKET}', 'backups'),
  pair('stores.main.endpoint', endpoint, 'https://${HOST:-a}', '${OTHER}://${HOST}:${OTHER}'),
  pair('stores.main.endpoint', endpoint, 's3.${HOST}', '${HOST}'),
  pair('stores.main.endpoint', endpoint, 'https://${OTHER}@${HOST}', 'https://s3.${HOST}'),
  pair('stores.main.endpoint: "${HOST}" hides', policed, '${HOST}', 'http://${HOST}:9000'),
  pair('stores.main.endpoint', policed, 'https://${HOST}', 'https://${OTHER}.example.org'),
])('%s', (...given) => expectPair(given));
