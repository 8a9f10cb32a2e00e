import fc from 'fast-check';
import { render } from 'keelson';
import { factsFormat, sideOf } from '../../charts/environment/side';
import { describeObject } from '../../core/manifest';
import { blocks } from '../../review/change';
import { compare } from '../../review/compare';
import { diffFields } from '../../review/field-diff';
import { withListDefaults } from '../../upstream/cnpg/list-defaults';
import { randomEnvironments } from '../support/random-environment';
import { review, saying, side, withoutFacts } from './sides';

/** A file that has not chosen what a commit waits for is asked, whether or not it changed. */
function withChoices(file: any) {
  for (const database of Object.values<any>(file.databases ?? {}))
    if (database.instances === 2)
      database.synchronous ??= { number: 1, dataDurability: 'preferred' };
  return file;
}

const SIDES = randomEnvironments(6).map((file) => sideOf(render(withChoices(file))));
const stored = (value: unknown) => JSON.parse(JSON.stringify(value));

function keysIn(value: any, path: string[] = []): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [
    [...path, key],
    ...keysIn(value[key], [...path, key]),
  ]);
}

test('equal sides give no change, whether rendered, stored or without facts', () => {
  for (const one of SIDES) {
    const read = { ...stored(one), facts: factsFormat.parse(stored(one.facts)) };
    expect(read.facts).toEqual(one.facts);
    expect(compare(one, read)).toEqual([]);
    expect(compare(withoutFacts(one), one)).toEqual([]);
    expect(compare(one, withoutFacts(one))).toEqual([]);
  }
});

test('facts of a later version are not read', () => {
  expect(factsFormat.safeParse({ ...side().facts, version: 2 }).success).toBe(false);
});

test('no change to a field of a rendered object goes unreported, or is reported twice', () => {
  const values = fc.constantFrom<unknown>(undefined, 'other', 4711, ['other'], { other: true });
  const property = fc.property(fc.noBias(fc.gen()), (draw) => {
    const base = SIDES[draw(fc.nat, SIDES.length - 1)]!;
    const among = <T>(items: readonly T[]) => items[draw(fc.nat, items.length - 1)]!;
    // Half of the draws go to Clusters, which most rules are about.
    const clusters = base.objects.filter(({ kind }) => kind.endsWith('Cluster'));
    const before = among(among([base.objects, clusters]));
    // A consent that comes or goes is no change to an object.
    const isConsent = (text: string) => text.includes('keelson.dev/accept-loss-v1');
    const path = among(
      keysIn(before).filter((keys) => keys.join() !== 'metadata' && !isConsent(keys.join())),
    );
    const isIdentity = /^(apiVersion|kind|metadata,name(space)?)$/.test(path.join());
    const object = stored(before);
    const parent = path.slice(0, -1).reduce((value, key) => value[key], object);
    parent[path.at(-1)!] = isIdentity ? 'other/v1' : draw(() => values);
    const after = stored(object);
    const head = { ...base, objects: base.objects.map((item) => (item === before ? after : item)) };

    const changes = compare(base, head);
    const about = changes.filter((change) => change.object === describeObject(after));
    const fields = diffFields(withListDefaults(before), withListDefaults(after));
    // Leaving out what the API server fills in is the one edit that changes nothing.
    expect(about.length > 0).toBe(isIdentity || fields.length > 0);
    if (isIdentity || fields.length === 0) return;
    const paths = (items: { path: string }[]) => items.map((field) => field.path).sort();
    const expected = paths(fields).filter((text) => !isConsent(text));
    expect(expected.join()).toContain(path[0]);
    expect(paths(changes.flatMap((change) => change.fields))).toEqual(expected);
  });
  fc.assert(property, { seed: 2026, numRuns: 300 });
});

test('every object of an environment that comes or goes is reported', () => {
  for (const one of SIDES) {
    for (const changes of [compare(undefined, one), compare(one, undefined)]) {
      const reported = changes.map(({ object }) => object);
      expect(reported).toEqual(expect.arrayContaining(one.objects.map(describeObject)));
    }
    expect(compare(undefined, one).filter((change) => blocks(change))).toEqual([]);
  }
});

test('a removed environment has nowhere to consent, and is told the two steps', () => {
  const changes = review(side({ protect: false }), undefined);
  expect(changes.map(({ object }) => object).sort()).toEqual([
    'Cluster shop/orders',
    'Namespace shop',
  ]);
  for (const change of changes) {
    expect(change).toMatchObject({ risk: 'data-loss', advice: saying('First empty it') });
    expect(change.consent).toBeUndefined();
  }
});

test('the work grows in step with the number of databases', () => {
  const template = side().objects.filter(({ metadata }) => metadata.namespace === 'shop');
  const reads = (count: number) => {
    let total = 0;
    const fleet = (prefix: string) => ({
      name: 'prod',
      objects: Array.from({ length: count }, (_, at) => {
        const name = at % 2 ? `${prefix}${at}` : `kept${at}`;
        const objects: any[] = JSON.parse(JSON.stringify(template).replaceAll('orders', name));
        return objects.map((object) => new Proxy(object, { get: (to, key) => (total++, to[key]) }));
      }).flat(),
    });
    compare(fleet('old'), fleet('new'));
    return total;
  };
  expect(reads(100)).toBeLessThan(reads(10) * 11);
});
