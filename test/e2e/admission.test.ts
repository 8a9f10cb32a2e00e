// Server-side dry runs: the API server, the CRDs' rules and the real webhooks judge; nothing is kept.
import { render } from '../../charts/render';
import type { Manifest } from '../../constructs/manifest';
import { merge } from '../../constructs/merge';
import { ANNOTATIONS } from '../../constructs/names';
import { ADMISSION_CASES, ADMISSION_SETTINGS } from '../support/admission-cases';
import { countByKind, everyObject } from '../support/all-environments';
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
      annotations: { [INDEX]: String(index), [ANNOTATIONS.restore]: generation },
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

beforeAll(async () => {
  await installOperators();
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
  expect(['Certificate', 'Issuer', 'PodMonitor', 'PrometheusRule']).toEqual(
    expect.arrayContaining(Object.keys(absent)),
  );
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
