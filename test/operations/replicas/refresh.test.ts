import { ApiError } from '../../../operations/cluster/api';
import { volumeFor } from '../../../operations/replicas/choose';
import { syncOrFail } from '../../../operations/replicas/sync';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { EMPTY } from '../../support/cluster/postgres/archive';
import { everyKill } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import { loseSegment, refusalOf, run } from '../../support/cluster/postgres/fixtures';
import {
  ARCHIVE,
  copiesOf,
  DBT,
  deployed,
  DEV,
  DRILL,
  expectWritable,
  GIB,
  HOUR,
  isDue,
  killBefore,
  namesOf,
  newBackup,
  newWal,
  outcomesOf,
  planOf,
  skip,
  stale,
  stateOf,
  storedState,
  sync,
  syncing,
  UNPACKING_FAILED,
} from './support';

describe('waiting', () => {
  test('an archive without a backup waits, and is read again a minute later', async () => {
    const world = await deployed();
    world.store.set(ARCHIVE, EMPTY);
    expect(await sync(world, DEV)).toMatchObject({ state: 'waiting', lastReport: undefined });
    expect(await isDue(world, DEV)).toBe(false);
    skip(world, 60);
    expect(await isDue(world, DEV)).toBe(true);
  });

  test('an entry without a snapshot does nothing at all', async () => {
    const world = await deployed();
    const plan = { ...DEV, waits: 'no snapshot yet' };
    expect(await sync(world, plan)).toMatchObject({ state: 'waiting', note: plan.waits });
    expect(storedState(world, DEV)).toBeUndefined();
  });

  test('a store that takes minutes to list is read once', async () => {
    const world = await deployed();
    world.store.set(ARCHIVE, EMPTY);
    let readings = 0;
    const session = sessionOn(world, async (call, effect) => {
      if (call.name === 'list archives' && ++readings < 5) skip(world, 180);
      return effect();
    });
    await syncing(DEV)(session);
    expect(readings).toBe(1);
    expect(await isDue(world, DEV)).toBe(false);
  });

  test('a hole in the WAL is waited for while it may close, and then fails', async () => {
    const world = await deployed();
    newWal(world);
    newWal(world);
    const lost = loseSegment(world, -2);
    expect((await sync(world, DEV)).state).toBe('waiting');
    skip(world, 120);
    expect((await sync(world, DEV)).note).toMatch(new RegExp(`^MissingWal: .*${lost}`));
  });
});

test.each([
  ['the floor', DEV, 1, 0, '50Gi'],
  ['a tenth more', DEV, 100, 0, '110Gi'],
  ['5Gi more for persistent schemas', DBT, 100, 1, '115Gi'],
  ['room for large ones', DBT, 100, 40, '145Gi'],
  ['no rounding past the maximum', { ...DEV, storageMaximum: '112000Mi' }, 99.2, 0, '112000Mi'],
])('the volume gets %s', (_name, plan, gibibytes, schemas, size) => {
  expect(volumeFor(plan, gibibytes * GIB, schemas * GIB)).toBe(size);
});

describe('triggers', () => {
  test('the schedule refreshes only if there is new WAL', async () => {
    const world = await deployed();
    const { cluster } = await sync(world, DEV);
    skip(world, HOUR);
    expect((await sync(world, DEV)).cluster).toBe(cluster);
    newWal(world);
    expect(await isDue(world, DEV)).toBe(false);
    skip(world, HOUR);
    expect((await sync(world, DEV)).cluster).not.toBe(cluster);
  });

  test('the minimum lifetime holds back a new backup and the schedule', async () => {
    const world = await deployed();
    const first = await sync(world, DBT);
    const backup = newBackup(world);
    skip(world, 2 * HOUR - 60);
    // The schedule still brings a dump.
    expect((await sync(world, DBT)).cluster).toBe(first.cluster);
    expect(await isDue(world, DBT)).toBe(false);
    expect(await isDue(world, { ...DBT, backup })).toBe(false);
    skip(world, 60);
    expect((await sync(world, DBT)).backup).toBe(backup);
  });

  test('it holds back neither a changed setting nor the loss of the copy', async () => {
    const world = await deployed();
    await sync(world, DBT);
    expect(await isDue(world, { ...DBT, persistentSchemas: ['dbt', 'marts'] })).toBe(true);
    deleteByHand(world, copiesOf(world, DBT)[0]);
    const { lastReport } = await sync(world, DBT);
    expectWritable(world);
    expect(lastReport.health_details.persistent_schemas).toMatchObject({
      result: 'partial',
      missing: ['dbt'],
    });
  });

  test('a volume snapshot of the source does not hide its later backups', async () => {
    const world = await deployed();
    world.api.create({
      kind: 'Backup',
      metadata: { name: 'snapshot', namespace: 'shop' },
      spec: { cluster: { name: 'orders' }, method: 'volumeSnapshot' },
      status: { phase: 'completed', backupId: 'snapshot' },
    });
    await sync(world, DRILL);
    const backup = newBackup(world);
    expect((await sync(world, DRILL)).backup).toBe(backup);
  });
});

describe('a schema that is no longer persistent', () => {
  const dropped = { ...DBT, persistentSchemas: [] };
  const discarded = { ...dropped, discardSchemas: ['dbt'] };

  test.each([false, true])(
    'holds the copy (ephemeral: %s) until it is discarded',
    async (ephemeral) => {
      const world = await stale();
      const [old] = namesOf(copiesOf(world, DBT));
      expect(await sync(world, { ...dropped, ephemeral })).toMatchObject({
        state: 'held',
        note: expect.stringContaining('"discardSchemas"'),
      });
      expectWritable(world, old);
      await sync(world, { ...discarded, ephemeral });
      skip(world, DBT.grace);
      await sync(world, { ...discarded, ephemeral });
      expect(namesOf(copiesOf(world, DBT))).not.toContain(old);
    },
  );

  test.each([/^prepare/, /^patch Cluster/])(
    'is kept if consent is withdrawn at %s',
    async (moment) => {
      const world = await stale();
      const [old] = namesOf(copiesOf(world, DBT));
      await killBefore(world, moment, syncing(discarded));
      expect((await sync(world, DBT)).state).toBe('failed');
      expectWritable(world, old);
    },
  );
});

describe('a refresh that goes wrong', () => {
  test.each([
    [{ recoveryLog: UNPACKING_FAILED }, 'DamagedBackup'],
    [{ admission: 'quota' }, 'quota'],
    [{ stalePasswords: true }, 'password authentication failed'],
    [{ carry: 'disk full' }, 'disk full'],
    [{ listing: 'no route' }, 'ArchiveUnreadable'],
  ])('by %j leaves the old copy alone in service', async (faults, reason) => {
    const world = await stale();
    const old = namesOf(copiesOf(world, DBT));
    world.faults = faults;
    expect((await sync(world, DBT)).note).toContain(reason);
    expect(namesOf(copiesOf(world, DBT))).toEqual(old);
    expectWritable(world, old[0]);
  });

  test('by a kill at any write is finished by the next run, even without its state', async () => {
    const kills = await everyKill(await stale(), syncing(DBT));
    const afterWrites = kills.filter(({ call, side }) => call.writes && side === 'after');
    expect(afterWrites.length).toBeGreaterThan(15);
    for (const { world } of afterWrites) {
      const forgetful = world.snapshot();
      forgetful.api.delete(storedState(forgetful, DBT));
      for (const each of [world, forgetful]) {
        await sync(each, DBT);
        expectWritable(each);
      }
      expect(outcomesOf(world, DBT)).toEqual(['success', 'success']);
    }
  });

  test('by the deletion of the new copy brings back the one in its grace', async () => {
    const world = await stale();
    await sync(world, DBT);
    const [old, fresh] = copiesOf(world, DBT);
    deleteByHand(world, fresh);
    await sync(world, { ...DBT, waits: 'no snapshot' });
    expectWritable(world, old.metadata.name);
  });

  test('by a crash of the new copy keeps the old one past its grace', async () => {
    const world = await stale();
    await sync(world, DBT);
    const server = world.serverOf(copiesOf(world, DBT)[1])!;
    server.process = 'crashed';
    skip(world, DBT.grace);
    await sync(world, DBT);
    expect(copiesOf(world, DBT)).toHaveLength(2);
    server.process = 'primary';
    world.wait(2);
    await sync(world, DBT);
    expect(copiesOf(world, DBT)).toHaveLength(1);
  });
});

test('two passing errors, a long recovery apart, do not end a run', async () => {
  const world = await deployed();
  await killBefore(world, /^list Pod/, syncing(DEV));
  world.faults.recoverySeconds = 120;
  const failing = ['get ServiceAccount dev', 'list Cluster', 'patch ConfigMap dev-replica-state'];
  const session = sessionOn(world, async (call, effect) => {
    if (call.name === failing[0]) throw new ApiError(503, `${failing.shift()} was refused`);
    return effect();
  });
  expect((await syncing(DEV)(session))[0].state).toBe('serving');
  expect(failing).toEqual([]);
});

test('a damaged state stops only its own replica, and deletes nothing', async () => {
  const world = await stale();
  const { cluster } = stateOf(world, DBT).active!;
  world.api.patch(storedState(world, DBT), { data: { 'state.json': '{"version":2}' } });
  expect(await run(world, syncing(DBT, DEV, DRILL))).toMatchObject([
    { state: 'unknown', note: expect.stringContaining('replicas/dbt-replica-state: is damaged') },
    { state: 'serving' },
    { state: 'verified' },
  ]);
  expectWritable(world, cluster);
});

describe('a deployment', () => {
  const deploying = (world, plan) => run(world, (session) => syncOrFail(session, planOf(plan)));

  test('fails for its own failure, and only mentions an earlier one', async () => {
    const world = await deployed();
    world.faults.recoveryLog = UNPACKING_FAILED;
    expect(await refusalOf(deploying(world, DRILL))).toMatch(/^drill: failed: DamagedBackup/);
    const session = sessionOn(world);
    await syncOrFail(session, planOf(DRILL));
    expect(session.lines).toEqual([expect.stringMatching(/^drill: failed: DamagedBackup/)]);
  });

  test('fails for a replica that is held or not deployed', async () => {
    const world = await stale();
    const held = { ...DBT, persistentSchemas: [] };
    expect(await refusalOf(deploying(world, held))).toMatch(/^dbt: held: /);
    expect(await refusalOf(deploying(world, { ...DEV, name: 'gone' }))).toContain('not deployed');
  });
});
