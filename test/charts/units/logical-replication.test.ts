import { render } from '../../../charts/environment/render';
import { all, one, ORDERS, problemsOf, renderWith, unit } from './support';

const publication = {
  apiVersion: 'postgresql.cnpg.io/v1',
  kind: 'Publication',
  metadata: { name: 'feed' },
  spec: { cluster: { name: 'orders' }, dbname: 'app', name: 'feed', target: { allTables: true } },
};

function rendered(settings: object, kind: string): { unit: string; object: any }[] {
  const orders = {
    namespace: 'shop',
    postgres: '17.10',
    storage: '1Gi',
    backup: { store: 'main' },
  };
  return render({
    name: 'prod',
    target: { kind: 'kubernetes', context: 'test' },
    stores: { main: { kind: 's3', bucket: 'backups', credentialsSecret: 'keys' } },
    databases: { orders: { ...orders, ...settings } },
  }).units.flatMap(({ name, objects }) =>
    objects.filter((object) => object.kind === kind).map((object) => ({ unit: name, object })),
  );
}

test.each([
  [[], 'before-orders', 'feed', 'orders'],
  [[{ id: 'undo', to: 'latest' }], 'database-orders', 'orders-undo-feed', 'orders-undo'],
  [[{ id: 'undo', to: 'latest', mode: 'in-place' }], 'database-orders', 'feed', 'orders'],
])('a Publication follows the Cluster in service after %j', (restores, unit, name, cluster) => {
  expect(rendered({ before: [publication], restores }, 'Publication')).toMatchObject([
    {
      unit,
      object: { metadata: { name, namespace: 'shop' }, spec: { cluster: { name: cluster } } },
    },
  ]);
});

test("one for another's Cluster stays as it is", () => {
  const foreign = { ...publication, spec: { ...publication.spec, cluster: { name: 'legacy' } } };
  const restores = [{ id: 'undo', to: 'latest' }];
  expect(rendered({ before: [foreign], restores }, 'Publication')[0]!.object.spec).toEqual(
    foreign.spec,
  );
});

test("a clone runs neither its source's subscriptions nor its jobs, until the file says so", () => {
  const load = { kind: 'pg_basebackup', from: { host: 'old.example.org', user: 'copier' } };
  const parameters = (more: object) =>
    rendered({ load: { ...load, ...more }, preloadLibraries: ['pg_cron'] }, 'Cluster')[0]!.object
      .spec.postgresql.parameters;
  const quiet = { max_logical_replication_workers: '0', 'cron.launch_active_jobs': 'off' };
  expect(parameters({})).toMatchObject(quiet);
  expect(parameters({ quiet: false })).toBeUndefined();
});

describe('as settings', () => {
  const from = {
    host: 'other',
    user: 'feeder',
    database: 'app',
    password: { secret: 's', key: 'p' },
  };
  const subscriptions = {
    price_feed: { from, publication: 'prices', parameters: { copy_data: false } },
  };
  const publications = {
    feed: { tables: ['notes', { schema: 'My.Schema', name: 'T', columns: ['a'] }] },
  };

  test.each([
    [[], 'orders'],
    [[{ id: 'undo', to: 'latest' }], 'orders-undo'],
  ])('they follow the Cluster in service after %j', (restores, cluster) => {
    const rendering = renderWith({ publications, subscriptions, restores });
    expect(one(rendering, 'Publication', `${cluster}-app-feed`).spec).toEqual({
      cluster: { name: cluster },
      name: 'feed',
      dbname: 'app',
      publicationReclaimPolicy: 'retain',
      target: {
        objects: [
          { table: { schema: 'public', name: 'notes' } },
          { table: { schema: 'My.Schema', name: 'T', columns: ['a'] } },
        ],
      },
    });
    const [{ spec }] = all(rendering, 'Subscription');
    expect(spec).toMatchObject({
      cluster: { name: cluster },
      subscriptionReclaimPolicy: 'retain',
      parameters: { copy_data: 'false', synchronous_commit: 'off' },
    });
    expect(one(rendering, 'Cluster', cluster).spec.externalClusters.at(-1)).toEqual({
      name: spec.externalClusterName,
      connectionParameters: { host: 'other', user: 'feeder', dbname: 'app', sslmode: 'require' },
      password: { name: 's', key: 'p' },
    });
  });

  test('a publisher in the file comes first and lets the subscriber in, unless they need each other', () => {
    const withOther = (other: object) =>
      renderWith(
        { subscriptions },
        { networkPolicies: true, databases: { other: { ...ORDERS, ...other } } },
      );
    const rendering = withOther({});
    expect(unit(rendering, 'database-orders')!.dependsOn).toContain('database-other');
    expect(
      JSON.stringify(one(rendering, 'NetworkPolicy', 'database-other').spec.ingress),
    ).toContain('"orders"');
    const back = {
      subscriptions: { back: { from: { ...from, host: 'orders' }, publication: 'feed' } },
    };
    for (const other of [back, { copyOf: { database: 'orders' } }])
      expect(unit(withOther(other), 'database-orders')!.dependsOn).not.toContain('database-other');
  });

  test.each([
    [{ publications: { feed: {} } }, 'needs either "allTables: true"'],
    [
      { publications: { feed: { allTables: true, tables: ['a'] } } },
      'needs either "allTables: true"',
    ],
    [{ publications: { feed: { tables: ['"A".b'] } } }, 'give { schema, name }'],
    [{ publications: { feed: { schemas: ['a'] } }, postgres: '14.19' }, 'need PostgreSQL 15'],
    [
      { publications: { feed: { ...publications.feed, schemas: ['a'] } } },
      'both schemas and columns',
    ],
    [{ publications, parameters: { wal_level: 'replica' } }, 'need the wal_level "logical"'],
    [{ publications, instances: 3 }, "loses its subscribers' slots"],
    [{ subscriptions: { 'Price-Feed': subscriptions.price_feed } }, 'as for a replication slot'],
    [
      { subscriptions: { a: { publication: 'a', from: { host: 'a', user: 'b' } } } },
      'lacks "database"',
    ],
    [{ subscriptions, parameters: { max_logical_replication_workers: 0 } }, 'would never run'],
  ])('%j is told: %s', (settings, message) => {
    expect(problemsOf(() => renderWith(settings)).map((problem) => problem.message)).toEqual([
      expect.stringContaining(message),
    ]);
  });
});
