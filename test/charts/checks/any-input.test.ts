import fc from 'fast-check';
import * as z from 'zod';
import { gitopsTree } from '../../../charts/environment/gitops-tree';
import { render } from '../../../charts/environment/render';
import { environment } from '../../../charts/schema/environment';
import { EnvironmentError } from '../../../core/problem';
import { randomEnvironments } from '../../support/random-environment';
import { orders, problemsOf } from '../../support/refusals';

type Path = string[];

function pathsIn(value: unknown, at: Path = []): Path[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [
    [...at, key],
    ...pathsIn(item, [...at, key]),
  ]);
}

const oddValue = fc.constantFrom<unknown>(
  null,
  0,
  -1.5,
  '',
  'a b',
  'constructor',
  true,
  [],
  [null],
  ['a'],
  [{}],
  [{ name: 'a' }],
  {},
  { a: null },
  { name: 1 },
  { constructor: 'a' },
  { toString: 'a' },
);

/** Anything but a rendering or a list of problems escapes as an error. */
function outcome(input: unknown): string {
  try {
    gitopsTree(render(input));
    return 'rendered';
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    return error.problems.length > 0 ? 'refused' : 'silent';
  }
}

const RUNS = 100;

test('seeded random environments are accepted', () => {
  expect(randomEnvironments(40).flatMap(problemsOf)).toEqual([]);
});

test('they use every setting, so a new one must be added to the generator', () => {
  const settings = pathsIn(z.toJSONSchema(environment, { io: 'input', unrepresentable: 'any' }))
    .filter((path) => path.at(-2) === 'properties')
    .map((path) => path.at(-1));
  const used = new Set(pathsIn(randomEnvironments(60)).map((path) => path.at(-1)));
  expect(settings).toContain('acceptArchiveEnd');
  expect([...new Set(settings)].filter((name) => !used.has(name))).toEqual([]);
});

test('an override of any shape, at any field, is rendered or explained', () => {
  const settings = {
    poolers: { rw: {} },
    databases: { a: { extensions: ['citext'] } },
    roles: { c: {} },
    storage: { size: '1Gi', storageClass: 'static', selector: { a: 'b' } },
    placement: { nodes: ['one'] },
    restores: [{ id: 'd', to: { lsn: '0/1' } }],
  };
  const volume = {
    size: '1Gi',
    node: 'one',
    labels: { a: 'b' },
    source: { kind: 'local', path: '/a' },
  };
  const staticVolumes = { static: { volumes: { one: volume } } };
  const fields = render(orders(settings)).databases[0]!.objects.flatMap((object) =>
    pathsIn(object).map((path) => [object.kind, ...path]),
  );
  const property = fc.property(fc.constantFrom(...fields), oddValue, (path, value) => {
    const overrides = path.reduceRight(
      (inner, key) => (/^\d+$/.test(key) ? [inner] : { [key]: inner }),
      value,
    );
    expect(outcome({ ...orders({ ...settings, overrides }), staticVolumes })).toMatch(
      /rendered|refused/,
    );
  });
  fc.assert(property, { seed: 1, numRuns: RUNS });
});

test('any value in any setting is rendered or explained, and stand-ins never show', () => {
  const files = randomEnvironments(10).map((file) => JSON.stringify(file));
  const property = fc.property(
    fc.constantFrom(...files),
    fc.nat(),
    oddValue,
    (text, pick, value) => {
      const file = JSON.parse(text);
      const paths = pathsIn(file);
      const path = paths[pick % paths.length]!;
      path.slice(0, -1).reduce((holder, key) => holder[key], file)[path.at(-1)!] = value;
      const result = outcome(file);
      expect(result).toMatch(/rendered|refused/);
      expect(result === 'refused' ? problemsOf(file).join('\n') : '').not.toMatch(
        /unread|undefined|Invalid/,
      );
    },
  );
  fc.assert(property, { seed: 2, numRuns: RUNS });
});
