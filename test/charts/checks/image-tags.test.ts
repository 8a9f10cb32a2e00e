import { render } from 'keelson';
import { SMALL } from '../../support/small-environment';

const file = (settings: object, others = {}) => ({
  ...SMALL,
  databases: { orders: { ...SMALL.databases.orders, ...settings } },
  ...others,
});

test.each([
  [17, { postgis: '3.6' }, 'postgis:17-3.6-standard-trixie', false],
  ['17.10', { postgis: '3.6' }, 'postgis:17-3.6-standard-trixie', true],
  ['17.10', { postgis: '3.6.4' }, 'postgis:17.10-3.6.4-standard-trixie', false],
  [17, { timescaledb: '2.23' }, 'timescaledb-ha:pg17-ts2.23', false],
  ['17.10', { timescaledb: '2.23' }, 'timescaledb-ha:pg17-ts2.23', true],
  ['17.3', { timescaledb: '2.19.0' }, 'timescaledb-ha:pg17.3-ts2.19.0', false],
])('%s with %j runs %s, and warns that the minor floats: %s', (postgres, image, tag, warns) => {
  const { databases, warnings } = render(file({ postgres, image }));
  expect(JSON.stringify(databases[0]!.objects)).toContain(`/${tag}"`);
  expect(warnings.some(({ message }) => message.includes('is not pinned'))).toBe(warns);
});

test.each(['postgis', 'timescaledb'])('a full version of %s needs a minor', (key) => {
  expect(() => render(file({ postgres: 17, image: { [key]: '3.6.4' } }))).toThrow(
    `databases.orders.image.${key}: "3.6.4" is published only with a minor version`,
  );
});

test.each([
  ['17.5', '17.6'],
  ['16.4', '16.10'],
  ['15.13', '15.14'],
  ['14.18', '14.19'],
  ['13.21', '13.22'],
])('%s has no standard image, and %s has', (postgres, first) => {
  expect(() => render(file({ postgres }))).toThrow(
    `databases.orders.postgres: "${postgres}" has no image on Debian 13; use ${first} or later`,
  );
  expect(() => render(file({ postgres: first }))).not.toThrow();
});

test('an old minor passes with an image of your own, also through a replacement', () => {
  const images = { replace: { 'ghcr.io/cloudnative-pg/postgresql': 'example.org/pg:16.4' } };
  expect(() => render(file({ postgres: '16.4', image: 'example.org/pg:16.4' }))).not.toThrow();
  expect(() => render(file({ postgres: '16.4' }, { images }))).not.toThrow();
});

test('so it is for the archive that a replica reads', () => {
  const source = { archive: { store: 'main', path: 'old', serverName: 'old' }, postgres: '16.4' };
  const replicas = { old: { namespace: 'shop', intent: 'verify', storage: '1Gi', source } };
  expect(() => render(file({}, { replicas }))).toThrow(
    'replicas.old.source.postgres: "16.4" has no',
  );
});
