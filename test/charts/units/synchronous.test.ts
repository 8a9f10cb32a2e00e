import { one, renderWith } from './support';

const REQUIRED = { method: 'any', number: 1, dataDurability: 'required', failoverQuorum: true };
const adopted = { cluster: 'orders', archive: { path: 'old', serverName: 'orders' } };
const server = { host: 'old.example.org', user: 'postgres' };
const spec = (orders: object) => one(renderWith(orders), 'Cluster').spec;

test.each<[object, object | undefined]>([
  [{ instances: 1 }, undefined],
  [{ instances: 1, synchronous: true }, undefined],
  [{ instances: 2 }, { ...REQUIRED, dataDurability: 'preferred' }],
  [{ instances: 3 }, REQUIRED],
  [{ placement: { nodes: ['a', 'b'] } }, { ...REQUIRED, dataDurability: 'preferred' }],
  [{ synchronous: false }, undefined],
  [{ synchronous: { number: 2 } }, { method: 'any', number: 2, failoverQuorum: true }],
  [
    { synchronous: { number: 1, failoverQuorum: false } },
    { method: 'any', number: 1, failoverQuorum: false },
  ],
  [{ overrides: { Cluster: { spec: { maxSyncReplicas: 1 } } } }, undefined],
  [{ standbyOf: { server } }, undefined],
  [{ standbyOf: { server, promoted: true } }, REQUIRED],
  [{ adopted }, undefined],
  [
    { adopted, synchronous: { number: 1 } },
    { method: 'any', number: 1 },
  ],
  [{ adopted, synchronous: true }, REQUIRED],
  [{ adopted, restores: [{ id: 'undo', mode: 'in-place', to: 'latest' }] }, REQUIRED],
])('%j replicates with %j', (orders, expected) => {
  expect(spec({ instances: 3, ...orders }).postgresql?.synchronous).toEqual(expected);
});

test('an adopted Cluster that stays asynchronous is warned of until the file chooses', () => {
  const warnings = (synchronous?: boolean) =>
    renderWith({ instances: 3, adopted, synchronous }).warnings.map(({ path }) => path);
  expect(warnings()).toEqual(['databases.orders.synchronous']);
  expect([warnings(false), warnings(true)]).toEqual([[], []]);
});

test('a new replica need not stream to start, since its slot may not exist until then', () => {
  expect(spec({ instances: 2 }).probes.startup).toEqual({ periodSeconds: 2 });
});

test('an open session holds up a failover for seconds, unless the Cluster is adopted', () => {
  expect(spec({ instances: 2 }).smartShutdownTimeout).toBe(5);
  expect(spec({ adopted }).smartShutdownTimeout).toBeUndefined();
});

test.each<[object, number]>([
  [{ instances: 2 }, 1],
  [{ instances: 2, synchronous: true }, 1],
  [{ instances: 2, synchronous: { number: 1, dataDurability: 'preferred' } }, 0],
  [{ instances: 2, synchronous: false }, 0],
  [{ instances: 3 }, 0],
])('%j draws %d warning of what a failover can lose', (orders, count) => {
  const { warnings } = renderWith(orders);
  expect(warnings.filter(({ message }) => message.includes('can then lose'))).toHaveLength(count);
});
