import { render } from '../../../charts/environment/render';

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
