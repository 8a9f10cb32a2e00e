// Preloaded libraries that run jobs or follow subscriptions by themselves.
import { interrupting } from '../../../support/cluster/faults';
import { command, fileWith, pulumiStep } from '../../../support/cluster/postgres/entry-points';
import { dropOf, shop } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run } from '../../../support/cluster/session';
import { expectRefusal, IN_PLACE, lastRecord, SWITCH, SWITCH_LATEST } from './support';

describe.each(['pglogical', '$libdir/spock'])('%s, whose workers nothing stops,', (library) => {
  const preloadLibraries = [library];
  const loss = `workers ${library}`;

  test('needs consent in a restore', async () => {
    const k8s = await shop();
    const file = fileWith({ preloadLibraries, restores: [SWITCH_LATEST] });
    expect(await expectRefusal(k8s, SWITCH_LATEST, file)).toContain(`--accept-loss '${loss}'`);
    await run(k8s, command(file, { settings: { acceptLoss: [loss] } }));
    expect(lastRecord(k8s).state).toBe('finished');
  });

  test('is not loaded by a rehearsal', async () => {
    const k8s = await shop();
    const restores = [{ ...IN_PLACE, pause: true, acceptLoss: [loss] }];
    await run(k8s, command(fileWith({ preloadLibraries: [library, 'pg_cron'], restores })));
    const scratch = k8s.pg.clusterNames().find((name) => name.includes('scratch'))!;
    expect(k8s.pg.cluster(scratch).spec.postgresql.shared_preload_libraries).toEqual(['pg_cron']);
  });

  test('needs no consent in an undo', async () => {
    const k8s = await shop();
    const request = { entry: { to: { before: dropOf(k8s).id } }, table: { undo: true as const } };
    await run(k8s, command(fileWith({ preloadLibraries }), request));
    expect(lastRecord(k8s)).toMatchObject({ mode: 'undo', state: 'paused' });
  });

  test('needs no consent in a restore of a table', async () => {
    const k8s = await shop();
    const request = { entry: { to: SWITCH.to }, table: { name: 'public.orders', database: 'app' } };
    await run(k8s, command(fileWith({ preloadLibraries }), request));
    expect(lastRecord(k8s)).toMatchObject({ mode: 'table', state: 'finished' });
  });

  test('is refused in a copy, which is made without it', async () => {
    const k8s = await shop();
    const copy = (own: object) =>
      pulumiStep(fileWith({ preloadLibraries }, { copyOf: { database: 'orders' }, ...own }));
    expect(await refusalOf(run(k8s, copy({ preloadLibraries })))).toContain(
      'Take it out of databases.staging.preloadLibraries',
    );
    expect(k8s.recorder.events).toEqual([]);
    await run(k8s, copy({}));
    expect(k8s.pg.serving('staging')).toHaveLength(1);
  });
});

test('jobs start only once the Cluster serves', async () => {
  const k8s = await shop();
  const settings = { preloadLibraries: ['pg_cron'] };
  const jobs = () => k8s.pg.cluster('orders-undo').spec.postgresql.parameters;
  await run(k8s, command(fileWith({ ...settings, restores: [{ ...SWITCH, pause: true }] })));
  expect(jobs()).toMatchObject({ 'cron.launch_active_jobs': 'off' });
  await run(k8s, command(fileWith({ ...settings, restores: [SWITCH] })));
  expect(Object.keys(jobs())).not.toContain('cron.launch_active_jobs');
});

test("TimescaleDB's jobs, which need a restart, start only after the fence", async () => {
  const k8s = await shop();
  const file = fileWith({ preloadLibraries: ['timescaledb'], restores: [SWITCH] });
  const workers = () =>
    k8s.pg.cluster('orders-undo').spec.postgresql.parameters['timescaledb.max_background_workers'];
  const seen: unknown[] = [];
  const look = () => seen.push(workers());
  await interrupting(k8s, 'step fence', look, command(file));
  expect([...seen, workers()]).toEqual(['0', undefined]);
});

test("TimescaleDB's jobs stop again when a failure gives the old Cluster back", async () => {
  const k8s = await shop();
  const file = fileWith({ preloadLibraries: ['timescaledb'], restores: [SWITCH] });
  const slow = () => (k8s.faults.restartSeconds = 400);
  const message = await refusalOf(interrupting(k8s, 'step prepare-fenced', slow, command(file)));
  expect(message).toContain('stopped at step prepare-fenced');
  expect(k8s.pg.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
  expect(k8s.pg.cluster('orders-undo').spec.postgresql.parameters).toMatchObject({
    'timescaledb.max_background_workers': '0',
  });
});
