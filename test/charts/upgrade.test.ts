import { fileWith } from '../support/cluster/postgres/entry-points';

const UPGRADE = { id: 'pg18', upgradeTo: 18 };
const moved = (id: string, more = {}) => ({ id, to: 'latest', ...more });
const on = (major: number, ...restores: object[]) => ({ postgres: `${major}.6`, restores });
const objectOf = (orders: object, wanted = 'Cluster'): any =>
  fileWith(orders).plan.objects.find(({ kind }) => kind === wanted);

test.each([[[]], [[moved('a')]]])('after %j, only the image and the archive change', (earlier) => {
  const expected = objectOf(on(17, ...earlier));
  expected.spec.imageName = expected.spec.imageName.replace('17.6', '18.6');
  expected.spec.plugins[0].parameters.serverName = 'orders-pg18';
  expect(objectOf(on(18, ...earlier, UPGRADE))).toEqual(expected);
});

test('a catalog of our own gets a new name, so that the old major keeps its image meanwhile', () => {
  const image = { timescaledb: '2.23' };
  const upgraded = { ...on(18, UPGRADE), image };
  expect(objectOf({ image }, 'ImageCatalog').metadata.name).toBe('orders');
  expect(objectOf(upgraded, 'ImageCatalog').metadata.name).toBe('orders-pg18');
  expect(objectOf(upgraded).spec.imageCatalogRef).toMatchObject({ name: 'orders-pg18', major: 18 });
});

test.each([
  [on(18, UPGRADE, moved('a')), 'orders-pg18'],
  [on(18, UPGRADE, moved('a'), moved('b', { from: 'pg18' })), 'orders-pg18'],
  [on(17, UPGRADE, moved('a', { from: 'orders' })), 'orders'],
  [on(17, moved('a'), UPGRADE, moved('b', { from: 'a' })), 'orders-a'],
])('the last restore of %j reads %s', (orders, archive) => {
  expect(fileWith(orders).plan.history.at(-1)!.generation.recovery!.source.serverName).toBe(
    archive,
  );
});

const BACK = { id: 'back', backTo: 'orders' };

test.each([
  [on(17, moved('a'), UPGRADE, BACK), 'orders'],
  [on(18, UPGRADE, moved('a', { from: 'orders' }), BACK), 'orders-pg18'],
  [on(18, moved('a'), UPGRADE, BACK, { id: 'again', upgradeTo: 18 }), 'orders-again'],
  [on(19, UPGRADE, { id: 'pg19', upgradeTo: 19 }), 'orders-pg19'],
])('%j writes %s', (orders, archive) => {
  expect(objectOf(orders).spec.plugins[0].parameters.serverName).toBe(archive);
});

test('backups can be turned off after an upgrade, whose entry stays', () => {
  expect(objectOf({ ...on(18, UPGRADE), backup: false }).spec.plugins).toBeUndefined();
});

test.each([
  [on(17, UPGRADE), 'is 17, but entry "pg18" of "restores" gives PostgreSQL 18'],
  [on(19, UPGRADE), "append { id: 'pg19', upgradeTo: 19 }"],
  [on(17, UPGRADE, moved('a')), 'gives PostgreSQL 18'],
  [on(18, UPGRADE, moved('a', { from: 'orders' })), 'gives the major before upgrade "pg18"'],
  [on(18, moved('a'), UPGRADE, BACK), 'gives the major before upgrade "pg18"'],
  [on(18, UPGRADE, { id: 'b', upgradeTo: 18 }), '18 is not above 18'],
  [on(17, UPGRADE, { id: 'b', upgradeTo: 17 }), '17 is not above 18'],
  [on(18, moved('pg18'), UPGRADE), 'is taken by an earlier entry'],
  [on(18, { ...UPGRADE, upgradeTo: 18.1 }), 'restores[0].upgradeTo'],
])('%j is refused', (orders, message) => {
  expect(() => fileWith(orders)).toThrow(message);
});

describe('a copy of an upgraded database', () => {
  const copy = (staging: object, from?: string) => () =>
    fileWith(on(18, UPGRADE), { ...staging, copyOf: { database: 'orders', from } }).plan.history[0]
      .generation.recovery!.source.serverName;

  test('reads the archive of its own major', () => {
    expect(copy(on(18))()).toBe('orders-pg18');
    expect(copy(on(17), 'orders')()).toBe('orders');
    expect(copy(on(18, UPGRADE), 'orders')()).toBe('orders');
  });

  test('is refused an archive of another major', () => {
    expect(copy(on(17))).toThrow('or name an earlier archive in "from"');
    expect(copy(on(17), 'pg18')).toThrow('"pg18" holds PostgreSQL 18');
    expect(copy(on(18), 'orders')).toThrow('"orders" holds the major before upgrade "pg18"');
  });
});
