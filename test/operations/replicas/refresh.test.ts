import { ApiError } from '../../../operations/kubernetes/api';
import { volumeFor } from '../../../operations/replicas/choose';
import { syncOrFail } from '../../../operations/replicas/sync';
import { everyKill, killAt } from '../../support/cluster/faults';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { EMPTY } from '../../support/cluster/postgres/archive';
import { loseSegment } from '../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../support/cluster/session';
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
    const k8s = await deployed();
    k8s.pg.store.set(ARCHIVE, EMPTY);
    expect(await sync(k8s, DEV)).toMatchObject({ state: 'waiting', lastReport: undefined });
    expect(await isDue(k8s, DEV)).toBe(false);
    skip(k8s, 60);
    expect(await isDue(k8s, DEV)).toBe(true);
  });

  test('an entry without a snapshot does nothing at all', async () => {
    const k8s = await deployed();
    const plan = { ...DEV, waits: 'no snapshot yet' };
    expect(await sync(k8s, plan)).toMatchObject({ state: 'waiting', note: plan.waits });
    expect(storedState(k8s, DEV)).toBeUndefined();
  });

  test('a store that takes minutes to list is read once', async () => {
    const k8s = await deployed();
    k8s.pg.store.set(ARCHIVE, EMPTY);
    let readings = 0;
    const session = sessionOn(k8s, async (call, effect) => {
      if (call.name === 'list archives' && ++readings < 5) skip(k8s, 180);
      return effect();
    });
    await syncing(DEV)(session);
    expect(readings).toBe(1);
    expect(await isDue(k8s, DEV)).toBe(false);
  });

  test('a gap in the WAL is waited for while it may close, and then fails', async () => {
    const k8s = await deployed();
    newWal(k8s);
    newWal(k8s);
    const lost = loseSegment(k8s, -2);
    expect((await sync(k8s, DEV)).state).toBe('waiting');
    skip(k8s, 120);
    expect((await sync(k8s, DEV)).note).toMatch(new RegExp(`^MissingWal: .*${lost}`));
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
    const k8s = await deployed();
    const { cluster } = await sync(k8s, DEV);
    skip(k8s, HOUR);
    expect((await sync(k8s, DEV)).cluster).toBe(cluster);
    newWal(k8s);
    expect(await isDue(k8s, DEV)).toBe(false);
    skip(k8s, HOUR);
    expect((await sync(k8s, DEV)).cluster).not.toBe(cluster);
  });

  test('the minimum lifetime holds back a new backup and the schedule', async () => {
    const k8s = await deployed();
    const first = await sync(k8s, DBT);
    const backup = newBackup(k8s);
    skip(k8s, 2 * HOUR - 60);
    // The schedule still brings a dump.
    expect((await sync(k8s, DBT)).cluster).toBe(first.cluster);
    expect(await isDue(k8s, DBT)).toBe(false);
    expect(await isDue(k8s, { ...DBT, backup })).toBe(false);
    skip(k8s, 60);
    expect((await sync(k8s, DBT)).backup).toBe(backup);
  });

  test('it holds back neither a changed setting nor the loss of the copy', async () => {
    const k8s = await deployed();
    await sync(k8s, DBT);
    expect(await isDue(k8s, { ...DBT, persistentSchemas: ['dbt', 'marts'] })).toBe(true);
    deleteByHand(k8s, copiesOf(k8s, DBT)[0]);
    const { lastReport } = await sync(k8s, DBT);
    expectWritable(k8s);
    expect(lastReport.health_details.persistent_schemas).toMatchObject({
      result: 'partial',
      missing: ['dbt'],
    });
  });

  test('a volume snapshot of the source does not hide its later backups', async () => {
    const k8s = await deployed();
    k8s.api.create({
      kind: 'Backup',
      metadata: { name: 'snapshot', namespace: 'shop' },
      spec: { cluster: { name: 'orders' }, method: 'volumeSnapshot' },
      status: { phase: 'completed', backupId: 'snapshot' },
    });
    await sync(k8s, DRILL);
    const backup = newBackup(k8s);
    expect((await sync(k8s, DRILL)).backup).toBe(backup);
  });
});

describe('a schema that is no longer persistent', () => {
  const dropped = { ...DBT, persistentSchemas: [] };
  const discarded = { ...dropped, discardSchemas: ['dbt'] };

  test.each([false, true])(
    'holds the copy (ephemeral: %s) until it is discarded',
    async (ephemeral) => {
      const k8s = await stale();
      const [old] = namesOf(copiesOf(k8s, DBT));
      expect(await sync(k8s, { ...dropped, ephemeral })).toMatchObject({
        state: 'held',
        note: expect.stringContaining('"discardSchemas"'),
      });
      expectWritable(k8s, old);
      await sync(k8s, { ...discarded, ephemeral });
      skip(k8s, DBT.grace);
      await sync(k8s, { ...discarded, ephemeral });
      expect(namesOf(copiesOf(k8s, DBT))).not.toContain(old);
    },
  );

  test.each([/^prepare/, /^patch Cluster/])(
    'is kept if consent is withdrawn at %s',
    async (moment) => {
      const k8s = await stale();
      const [old] = namesOf(copiesOf(k8s, DBT));
      await killAt(k8s, moment, syncing(discarded));
      expect((await sync(k8s, DBT)).state).toBe('failed');
      expectWritable(k8s, old);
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
    const k8s = await stale();
    const old = namesOf(copiesOf(k8s, DBT));
    k8s.faults = faults;
    expect((await sync(k8s, DBT)).note).toContain(reason);
    expect(namesOf(copiesOf(k8s, DBT))).toEqual(old);
    expectWritable(k8s, old[0]);
  });

  test('by a kill at any write is finished by the next run, even without its state', async () => {
    const kills = await everyKill(await stale(), syncing(DBT));
    const afterWrites = kills.filter(({ call, side }) => call.writes && side === 'after');
    expect(afterWrites.length).toBeGreaterThan(15);
    for (const { k8s } of afterWrites) {
      const forgetful = k8s.snapshot();
      forgetful.api.delete(storedState(forgetful, DBT));
      for (const each of [k8s, forgetful]) {
        await sync(each, DBT);
        expectWritable(each);
      }
      expect(outcomesOf(k8s, DBT)).toEqual(['success', 'success']);
    }
  });

  test('by the deletion of the new copy brings back the one in its grace period', async () => {
    const k8s = await stale();
    await sync(k8s, DBT);
    const [old, fresh] = copiesOf(k8s, DBT);
    deleteByHand(k8s, fresh);
    await sync(k8s, { ...DBT, waits: 'no snapshot' });
    expectWritable(k8s, old.metadata.name);
  });

  test('by a crash of the new copy keeps the old one past its grace', async () => {
    const k8s = await stale();
    await sync(k8s, DBT);
    const server = k8s.pg.serverOf(copiesOf(k8s, DBT)[1])!;
    server.process = 'crashed';
    skip(k8s, DBT.grace);
    await sync(k8s, DBT);
    expect(copiesOf(k8s, DBT)).toHaveLength(2);
    server.process = 'primary';
    k8s.wait(2);
    await sync(k8s, DBT);
    expect(copiesOf(k8s, DBT)).toHaveLength(1);
  });
});

test('two transient errors, a long recovery apart, do not end a run', async () => {
  const k8s = await deployed();
  await killAt(k8s, /^list Pod/, syncing(DEV));
  k8s.faults.recoverySeconds = 120;
  const failing = ['get ServiceAccount dev', 'list Cluster', 'patch ConfigMap dev-replica-state'];
  const session = sessionOn(k8s, async (call, effect) => {
    if (call.name === failing[0]) throw new ApiError(503, `${failing.shift()} was refused`);
    return effect();
  });
  expect((await syncing(DEV)(session))[0].state).toBe('serving');
  expect(failing).toEqual([]);
});

test('an unreadable state stops only its own replica, and deletes nothing', async () => {
  const k8s = await stale();
  const { cluster } = stateOf(k8s, DBT).active!;
  k8s.api.patch(storedState(k8s, DBT), { data: { 'state.json': '{"version":2}' } });
  expect(await run(k8s, syncing(DBT, DEV, DRILL))).toMatchObject([
    {
      state: 'unknown',
      note: expect.stringContaining('replicas/dbt-replica-state has format version 2'),
    },
    { state: 'serving' },
    { state: 'verified' },
  ]);
  expectWritable(k8s, cluster);
});

describe('a deployment', () => {
  const deploying = (k8s, plan) => run(k8s, (session) => syncOrFail(session, planOf(plan)));

  test('fails for its own failure, and only mentions an earlier one', async () => {
    const k8s = await deployed();
    k8s.faults.recoveryLog = UNPACKING_FAILED;
    expect(await refusalOf(deploying(k8s, DRILL))).toMatch(/^drill: failed: DamagedBackup/);
    const session = sessionOn(k8s);
    await syncOrFail(session, planOf(DRILL));
    expect(session.lines).toEqual([expect.stringMatching(/^drill: failed: DamagedBackup/)]);
  });

  test('fails for a replica that is held or not deployed', async () => {
    const k8s = await stale();
    const held = { ...DBT, persistentSchemas: [] };
    expect(await refusalOf(deploying(k8s, held))).toMatch(/^dbt: held: /);
    expect(await refusalOf(deploying(k8s, { ...DEV, name: 'gone' }))).toContain('not deployed');
  });
});
