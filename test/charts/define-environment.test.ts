import { typeErrors } from '../support/compile';

const database = (more: string) => `{ namespace: 'n', postgres: 17, storage: '1Gi', ${more} }`;
const environment = (body: string) => `
  import { defineEnvironment } from 'keelson';
  export default defineEnvironment({ name: 'a', target: { kind: 'k3s', context: 'a' }, ${body} });`;
const withDatabase = (more: string) => `
  stores: { main: { kind: 'in-cluster' } },
  databases: { orders: ${database('backup: false')}, other: ${database(more)} },`;
const app = (name: string) =>
  `apps: { api: { namespace: 'n', image: 'i', port: 1, database: '${name}' } },`;
const archive = (name: string) => `archive: { store: '${name}', serverName: 's' }`;
const replica = (source: string) =>
  `replicas: { drill: { namespace: 'n', intent: 'verify', source: { ${source} } } },`;
const etcd = (more: string) => `{ namespace: 'n', version: '3.6.17', storage: '1Gi', ${more} }`;
const withEtcd = (more: string) => `
  etcdStrategies: { nightly: { s3: { key: ({ application }) => application.metadata.name } } },
  etcd: { coord: ${etcd('backup: false')}, other: ${etcd(more)} },`;
const change = (name: string) => `to: { snapshot: 's' }, from: { strategy: '${name}' }`;

/** Each place for a reference: a name that exists, and the settings that use a name. */
const REFERENCES: Record<string, [string, (name: string) => string]> = {
  'backup.store': ['main', (name) => withDatabase(`backup: { store: '${name}' }`)],
  'copyOf.database': [
    'orders',
    (name) => withDatabase(`backup: false, copyOf: { database: '${name}' }`),
  ],
  'copyOf.archive': ['main', (name) => withDatabase(`backup: false, copyOf: { ${archive(name)} }`)],
  'standbyOf.archive': [
    'main',
    (name) => withDatabase(`backup: false, standbyOf: { ${archive(name)} }`),
  ],
  'app.database': ['orders', (name) => withDatabase('backup: false') + app(name)],
  'replica.database': [
    'orders',
    (name) => withDatabase('backup: false') + replica(`database: '${name}'`),
  ],
  'replica.archive': [
    'main',
    (name) => withDatabase('backup: false') + replica(`${archive(name)}, postgres: 17`),
  ],
  'strategy.store': [
    'main',
    (name) => `${withDatabase('backup: false')} etcdStrategies: { a: { store: '${name}' } }`,
  ],
  'backup.strategy': ['nightly', (name) => withEtcd(`backup: { strategy: '${name}' }`)],
  'restores.from': [
    'nightly',
    (name) => withEtcd(`backup: false, restores: [{ id: 'a', ${change(name)} }]`),
  ],
  'copyOf.from': [
    'nightly',
    (name) => withEtcd(`backup: false, copyOf: { etcd: 'coord', ${change(name)} }`),
  ],
  'copyOf.etcd': [
    'coord',
    (name) => withEtcd(`backup: false, copyOf: { etcd: '${name}', ${change('nightly')} }`),
  ],
};

const errors = typeErrors({
  ...Object.fromEntries(
    Object.entries(REFERENCES).flatMap(([place, [known, use]]) => [
      [`${place} known`, environment(use(known))],
      [`${place} unknown`, environment(use('nothing'))],
    ]),
  ),
  'no databases': environment(app('nothing')),
  'no stores': environment(`databases: { a: ${database("backup: { store: 'nothing' }")} }`),
  misspelt: environment(withDatabase('backup: false, instnces: 2')),
});

test.each(Object.keys(REFERENCES))('%s compiles only when it names something', (place) => {
  expect(errors[`${place} known`]).toEqual([]);
  expect(errors[`${place} unknown`]).toEqual([expect.stringContaining('"nothing"')]);
});

test.each(['no databases', 'no stores'])('with %s, no reference compiles', (name) => {
  expect(errors[name]).toEqual([expect.stringContaining('is not assignable')]);
});

test('a misspelt key does not compile', () => {
  expect(errors.misspelt).toEqual([expect.stringContaining('instnces')]);
});
