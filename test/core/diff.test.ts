import fc from 'fast-check';
import { diff, isOfList, isSame } from '../../core/diff';
import { normalize } from '../../core/normalize';
import { formatPath, parsePath, valueAt, withValueAt } from '../../core/path';

// Few keys and values, so that two draws have much in common.
const { map } = fc.letrec<{ value: unknown; map: object }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(0, 1, false, null, '', '1Gi', '1024Mi'),
    tie('map'),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.uniqueArray(fc.record({ name: fc.constantFrom('p', 'q', 'r'), a: tie('value') }), {
      selector: ({ name }) => name,
    }),
  ),
  map: fc.dictionary(fc.constantFrom('a', 'b', 'c."d"'), tie('value'), { maxKeys: 3 }),
}));

const copy = (value: unknown): unknown => JSON.parse(JSON.stringify(value));
const forAnyTwo = (check: (one: object, other: object) => void): void =>
  fc.assert(fc.property(map, map, check), { seed: 1, numRuns: 300 });

test('two values have no difference exactly if they are equal', () =>
  forAnyTwo((one, other) => {
    expect(diff(one, copy(one))).toEqual([]);
    expect(isSame(one, other) ? copy(other) : copy(one)).toEqual(copy(one));
  }));

test('the printed path of a difference leads to its two values', () =>
  forAnyTwo((one, other) => {
    for (const { path, before, after } of diff(one, other).filter(({ isOrder }) => !isOrder)) {
      expect(parsePath(formatPath(path))).toEqual(path);
      expect([one, other].map((side) => valueAt(side, formatPath(path)))).toEqual([before, after]);
    }
  }));

test('once each differing field is set, only items and their order can differ', () =>
  forAnyTwo((one, other) => {
    const patched = diff(one, other)
      .filter((found) => !isOfList(found))
      .reduce((value, { path, after }) => withValueAt(value, path, after), one);
    expect(diff(patched, other).filter((found) => !isOfList(found))).toEqual([]);
  }));

test('normalizing twice changes nothing more', () =>
  forAnyTwo((value, defaults) => {
    for (const options of [{ empty: true, quantities: true }, { defaults }]) {
      const once = normalize(value, options);
      expect(normalize(once, options)).toEqual(once);
    }
  }));

test('items are matched by name, and by position if a name repeats', () => {
  const [a, b] = [{ name: 'a' }, { name: 'b' }];
  expect(diff([a, b], [b, { ...a, size: 1 }])).toEqual([
    { path: [a, 'size'], after: 1 },
    { path: [], before: ['a', 'b'], after: ['b', 'a'], isOrder: true },
  ]);
  expect(diff([a, a], [a, b])).toEqual([{ path: [1, 'name'], before: 'a', after: 'b' }]);
});

test('an amount has one spelling, and a version is no amount', () => {
  const spelt = (text: string): unknown => normalize(text, { quantities: true });
  expect(spelt('1024Mi')).toBe(spelt('1Gi'));
  expect(spelt('500m')).toBe(spelt('0.5'));
  expect(spelt('1G')).not.toBe(spelt('1Gi'));
  expect(spelt('1.10')).not.toBe(spelt('1.1'));
});

test('an empty map goes only where the defaults have a map, or if empty values go', () => {
  const value = { selector: {}, storage: { resize: true }, roles: [{ name: 'a', login: false }] };
  const defaults = { storage: { resize: true }, roles: { login: false } };
  expect(normalize(value, { defaults })).toEqual({ selector: {}, roles: [{ name: 'a' }] });
  expect(normalize(value, { empty: true })).not.toHaveProperty('selector');
});
