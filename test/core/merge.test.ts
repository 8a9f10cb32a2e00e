import { merge, unlessEmpty } from '../../core/merge';

test('maps merge, null removes, undefined keeps, and the base is left alone', () => {
  const base = { a: { b: 1, c: 2, d: 3 }, e: 'kept' };
  const before = structuredClone(base);
  expect(merge(base, { a: { b: 0, c: null, f: { g: null } }, e: undefined })).toStrictEqual({
    a: { b: 0, d: 3, f: {} },
    e: 'kept',
  });
  expect(base).toEqual(before);
});

test('named items merge by name, and other lists replace', () => {
  const base = { env: [{ name: 'A', value: '1' }, { name: 'B' }], args: ['x'] };
  expect(merge(base, { env: [{ name: 'C' }, { name: 'B', value: '2' }], args: ['y'] })).toEqual({
    env: [{ name: 'A', value: '1' }, { name: 'B', value: '2' }, { name: 'C' }],
    args: ['y'],
  });
  const first = merge(base, { env: [{ name: 'C' }, { name: 'B' }] }, 'patch-first');
  expect(first.env.map(({ name }) => name)).toEqual(['C', 'B', 'A']);
  expect(merge(base, { env: [] }).env).toEqual([]);
});

test('a volume can be mounted twice, since mounts are told apart by their path', () => {
  const volumeMounts = [{ name: 'tmp', mountPath: '/tmp' }];
  const cache = { name: 'tmp', mountPath: '/cache' };
  expect(merge({ volumeMounts }, { volumeMounts: [cache] })).toEqual({
    volumeMounts: [...volumeMounts, cache],
  });
});

test('a port is found by its number, or else by its name', () => {
  const ports = [{ name: 'http', port: 80 }, { port: 81 }];
  const patch = [{ name: 'http', nodePort: 30080 }, { port: 81, name: 'admin' }, { port: 82 }];
  expect(merge({ ports }, { ports: patch }).ports).toEqual([
    { name: 'http', port: 80, nodePort: 30080 },
    { name: 'admin', port: 81 },
    { port: 82 },
  ]);
});

test('a key named __proto__ is an ordinary key', () => {
  const merged = merge({}, JSON.parse('{"__proto__": {"polluted": true}}'));
  expect(Object.keys(merged)).toEqual(['__proto__']);
  expect('polluted' in merged).toBe(false);
});

test('unlessEmpty drops only what holds nothing', () => {
  expect([[], {}, { a: undefined }].map(unlessEmpty)).toEqual([undefined, undefined, undefined]);
  expect(unlessEmpty({ a: false })).toEqual({ a: false });
});
