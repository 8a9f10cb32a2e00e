// Server-side dry runs: the API server, the CRDs' rules and the real webhooks judge; nothing
// is kept.
import * as path from 'node:path';
import { render } from '../../charts/environment/render';
import { KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS, LABELS, stableNames } from '../../core/names';
import { bundleObjects } from '../../project/files/upstream-files';
import { ADMISSION_CASES, ADMISSION_SETTINGS } from '../support/admission-cases';
import { countByKind, everyObject } from '../support/all-environments';
import { coord, RESTORE } from '../support/etcd-files';
import { scratchFolders } from '../support/folders';
import { orders } from '../support/refusals';
import { eventually, kubectl, tryKubectl } from './support/cluster';
import { installOperators } from './support/project';

const NAMESPACE = `admission-${process.pid}`;
const INDEX = 'dry-run-index';

/** Moves an object out of the way of what other tests made, and marks it as a restore would. */
function forDryRun(object: Manifest, index: number): Manifest {
  const { name, namespace, annotations } = object.metadata;
  const generation = annotations?.[ANNOTATIONS.generation];
  return merge(object, {
    metadata: {
      ...(namespace ? { namespace: NAMESPACE } : { name: `${NAMESPACE}-${name}` }),
      annotations: {
        [INDEX]: String(index),
        [ANNOTATIONS.restore]: generation,
        // Our own policy rightly refuses to create an adopted Cluster, whose spec is still to be judged.
        'keelson.dev/adopted': null,
      },
    },
  });
}

async function dryRun(objects: readonly Manifest[]) {
  const input = objects.map((object, index) => JSON.stringify(forDryRun(object, index))).join('\n');
  const output = `jsonpath={.metadata.annotations.${INDEX}}{"\\n"}`;
  const flags = ['--dry-run=server', '--validate=strict', '-o', output];
  const { stdout, stderr } = await tryKubectl(['create', '-f', '-', ...flags], input);
  const admitted = new Set(stdout.split('\n'));
  return {
    admitted: objects.map((_, index) => admitted.has(String(index))),
    errors: stderr.split('\n').filter((line) => line && !line.startsWith('Warning:')),
  };
}

const base = render(orders(ADMISSION_SETTINGS)).databases[0]!.objects;
const changed = (kind: string, spec: object) =>
  merge(
    base.find((object) => object.kind === kind)!,
    { spec },
  );

const scratch = scratchFolders();
const asInput = (objects: readonly object[]) =>
  objects.map((item) => JSON.stringify(item)).join('\n');
const etcdUnit = (name: string, settings: object = {}) =>
  render(coord(settings)).units.find((unit) => unit.name === name)!;

/** The etcd operator has no webhook, so its CRDs are all that admission needs. */
async function installEtcdCrds(): Promise<void> {
  const cache = scratch();
  const mirror = process.env.KEELSON_MIRROR && path.resolve(process.env.KEELSON_MIRROR);
  const source = { lockFile: path.join(cache, 'upstream.lock'), cache, mirror };
  for (const bundle of etcdUnit('operator-etcd').bundles) {
    for (const crd of await bundleObjects(source, bundle)) {
      const name = `crd/${crd.metadata.name}`;
      if (!(await kubectl(['get', name, '--ignore-not-found']))) {
        await kubectl(['apply', '--server-side', '-f', '-'], asInput([crd]));
      }
      await kubectl(['wait', '--for=condition=Established', name]);
    }
  }
}

beforeAll(async () => {
  await installOperators();
  await installEtcdCrds();
  await kubectl(['create', 'namespace', NAMESPACE]);
  await eventually(
    'the webhooks answer',
    async () => (await dryRun([changed('Cluster', {})])).admitted[0],
  );
});
afterAll(() => kubectl(['delete', 'namespace', NAMESPACE, '--wait=false']));

test('every object of the example environments, and of random ones, is admitted', async () => {
  const served = new Set((await kubectl(['api-versions'])).split('\n'));
  const objects = await everyObject(12);
  const absent = countByKind(objects.filter(({ apiVersion }) => !served.has(apiVersion)));
  const tried = objects.filter(({ apiVersion }) => served.has(apiVersion));
  const { admitted, errors } = await dryRun(tried);
  process.stderr.write(`${tried.length} dry runs; no CRD here for ${JSON.stringify(absent)}\n`);

  expect(errors).toEqual([]);
  expect(admitted.filter(Boolean)).toHaveLength(tried.length);
  expect(tried.some(({ metadata }) => metadata.annotations?.[ANNOTATIONS.generation])).toBe(true);
  expect(Object.keys(countByKind(tried))).toEqual(
    expect.arrayContaining(['EtcdCluster', 'CronJob']),
  );
  expect([
    'Certificate',
    'Issuer',
    'PodMonitor',
    'PostgresPhysicalReplica',
    'PrometheusRule',
  ]).toEqual(expect.arrayContaining(Object.keys(absent)));
});

test('the accepted neighbour of each refusal is admitted', async () => {
  const { admitted, errors } = await dryRun(
    ADMISSION_CASES.map(({ kind, good }) => changed(kind, good)),
  );
  expect(errors).toEqual([]);
  expect(admitted).not.toContain(false);
});

test('what Keelson refuses in the name of admission, admission refuses', async () => {
  const { admitted, errors } = await dryRun(
    ADMISSION_CASES.map(({ kind, bad }) => changed(kind, bad)),
  );
  expect(ADMISSION_CASES.filter((_, index) => admitted[index])).toEqual([]);
  // Each was judged, and none merely failed to arrive.
  const verdicts = errors.filter((line) =>
    /is invalid|unknown field|denied the request/.test(line),
  );
  expect(verdicts).toHaveLength(ADMISSION_CASES.length);
});

describe('the policy for etcd', () => {
  const namespace = `${NAMESPACE}-etcd`;
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
  // Once the last binding with ConfigMaps as parameters is deleted, an API server stops seeing them
  // until it restarts (https://github.com/kubernetes/kubernetes/issues/130887). Custom kinds are
  // spared, so an inert one stands in for the journal.
  const journalKind = KINDS.imageCatalog;
  // Without backups, so that a tree may make the first start.
  const policies = etcdUnit('admission', { backup: false }).objects.map((object) => {
    const name = object.metadata.name.replace('keelson-prod', NAMESPACE);
    const spec = object.kind.endsWith('Binding')
      ? { policyName: name }
      : {
          matchConstraints: { namespaceSelector },
          paramKind: name.endsWith('first-generation') ? journalKind : undefined,
        };
    return merge(object, { metadata: { name }, spec });
  });
  // With no members, so that an operator that happens to run here starts nothing.
  const cluster = (restores: object[], metadata: object = {}) =>
    merge(
      etcdUnit('etcd-coord', { namespace, restores }).objects.find(
        ({ kind }) => kind === 'EtcdCluster',
      )!,
      { metadata, spec: { replicas: 0 } },
    );
  const mark = (id: string) => ({ annotations: { [ANNOTATIONS.restore]: id } });
  const apply = (object: object, ...flags: string[]) =>
    tryKubectl(['apply', '--server-side', '-f', '-', ...flags], asInput([object]));
  const refusal = async (object: object) => (await apply(object, '--dry-run=server')).stderr;
  // The API server takes up a new policy or parameter a moment after storing it.
  const onceRefused = (object: object) => eventually('it is refused', () => refusal(object));

  beforeAll(async () => {
    await kubectl(['create', 'namespace', namespace]);
    await kubectl(['create', '-f', '-'], asInput(policies));
  });
  afterAll(async () => {
    await kubectl(['delete', '-f', '-'], asInput(policies));
    await kubectl(['delete', 'namespace', namespace, '--wait=false']);
  });

  test('admits a restored cluster only with the mark of its restore', async () => {
    expect(await onceRefused(cluster([RESTORE]))).toContain('only its restore may create');
    expect(await refusal(cluster([RESTORE], mark('other')))).toContain(
      'only its restore may create',
    );
    expect(await refusal(cluster([RESTORE], mark(RESTORE.id)))).toBe('');
    expect(await refusal(cluster([]))).toBe('');
  });

  test("names the environment of the object that it refuses, which may be another's", async () => {
    const { etcd } = render({ ...coord({ namespace, restores: [RESTORE] }), name: 'staging' });
    const foreign = etcd[0]!.objects.find(({ kind }) => kind === 'EtcdCluster')!;
    expect(await refusal(foreign)).toContain('Run "keelson restore staging coord"');
    expect(await refusal(cluster([RESTORE]))).toContain('Run "keelson restore prod coord"');
  });

  test('refuses an empty start once its own journal says that it was restored', async () => {
    const metadata = {
      name: stableNames.etcdJournal('coord'),
      namespace,
      labels: { [LABELS.etcd]: 'coord' },
      annotations: { [ANNOTATIONS.restored]: 'true' },
    };
    const spec = { images: [{ major: 17, image: 'example.org/unused:17' }] };
    expect((await apply({ ...journalKind, metadata, spec })).stderr).toBe('');
    expect(await onceRefused(cluster([]))).toContain('would serve empty');
    // Pulumi has read the journal itself, and the API server may remember one that is gone.
    const byPulumi = await apply(cluster([]), '--dry-run=server', '--field-manager=keelson');
    expect(byPulumi.stderr).toBe('');
    expect(await refusal(cluster([RESTORE], mark(RESTORE.id)))).toBe('');
    expect(await refusal(cluster([], { name: 'other', labels: { [LABELS.etcd]: 'other' } }))).toBe(
      '',
    );
  });

  test('refuses another generation over the live one', async () => {
    expect((await apply(cluster([RESTORE], mark(RESTORE.id)))).stderr).toBe('');
    // The same snapshot again, so that the CRD's own rule on bootstrap has nothing to say.
    const next = cluster([RESTORE, { ...RESTORE, id: 'again' }]);
    expect(await refusal(next)).toContain('of another generation');
    expect(await refusal(cluster([RESTORE]))).toBe('');
  });
});
