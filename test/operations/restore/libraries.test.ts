// Preloaded libraries that run jobs or follow subscriptions by themselves.
import { command, fileWith, pulumiStep } from '../../support/cluster/postgres/entry-points';
import { meddling } from '../../support/cluster/faults';
import { refusalOf, run, shop } from '../../support/cluster/postgres/fixtures';
import { expectRefusal, IN_PLACE, lastRecord, SWITCH, SWITCH_LATEST } from './support';

describe.each(['pglogical', '$libdir/spock'])('%s, whose workers nothing stops,', (library) => {
  const preloadLibraries = [library];
  const loss = `workers ${library}`;

  test('needs consent in a restore', async () => {
    const world = await shop();
    const file = fileWith({ preloadLibraries, restores: [SWITCH_LATEST] });
    expect(await expectRefusal(world, SWITCH_LATEST, file)).toContain(`--accept-loss '${loss}'`);
    await run(world, command(file, { settings: { acceptLoss: [loss] } }));
    expect(lastRecord(world).state).toBe('finished');
  });

  test('is not loaded by a rehearsal', async () => {
    const world = await shop();
    const restores = [{ ...IN_PLACE, pause: true, acceptLoss: [loss] }];
    await run(world, command(fileWith({ preloadLibraries: [library, 'pg_cron'], restores })));
    const scratch = world.clusterNames().find((name) => name.includes('scratch'))!;
    expect(world.cluster(scratch).spec.postgresql.shared_preload_libraries).toEqual(['pg_cron']);
  });

  test('needs no consent in a restore of a table', async () => {
    const world = await shop();
    const request = { entry: { to: SWITCH.to }, table: { name: 'public.orders', database: 'app' } };
    await run(world, command(fileWith({ preloadLibraries }), request));
    expect(lastRecord(world)).toMatchObject({ mode: 'table', state: 'finished' });
  });

  test('is refused in a copy, which is made without it', async () => {
    const world = await shop();
    const copy = (own: object) =>
      pulumiStep(fileWith({ preloadLibraries }, { copyOf: { database: 'orders' }, ...own }));
    expect(await refusalOf(run(world, copy({ preloadLibraries })))).toContain(
      'Take it out of databases.staging.preloadLibraries',
    );
    expect(world.deeds).toEqual([]);
    await run(world, copy({}));
    expect(world.serving('staging')).toHaveLength(1);
  });
});

test('jobs start only once the Cluster serves', async () => {
  const world = await shop();
  const settings = { preloadLibraries: ['pg_cron'] };
  const jobs = () => world.cluster('orders-undo').spec.postgresql.parameters;
  await run(world, command(fileWith({ ...settings, restores: [{ ...SWITCH, pause: true }] })));
  expect(jobs()).toMatchObject({ 'cron.launch_active_jobs': 'off' });
  await run(world, command(fileWith({ ...settings, restores: [SWITCH] })));
  expect(Object.keys(jobs())).not.toContain('cron.launch_active_jobs');
});

test("TimescaleDB's jobs, which need a restart, start only after the fence", async () => {
  const world = await shop();
  const file = fileWith({ preloadLibraries: ['timescaledb'], restores: [SWITCH] });
  const workers = () =>
    world.cluster('orders-undo').spec.postgresql.parameters['timescaledb.max_background_workers'];
  const seen: unknown[] = [];
  const look = () => seen.push(workers());
  await meddling(world, 'step fence', look, command(file));
  expect([...seen, workers()]).toEqual(['0', undefined]);
});

test("TimescaleDB's jobs stop again when a failure gives the old Cluster back", async () => {
  const world = await shop();
  const file = fileWith({ preloadLibraries: ['timescaledb'], restores: [SWITCH] });
  const slow = () => (world.faults.restartSeconds = 400);
  const message = await refusalOf(meddling(world, 'step prepare-fenced', slow, command(file)));
  expect(message).toContain('stopped at step prepare-fenced');
  expect(world.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
  expect(world.cluster('orders-undo').spec.postgresql.parameters).toMatchObject({
    'timescaledb.max_background_workers': '0',
  });
});
