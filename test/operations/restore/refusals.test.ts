import { ApiError } from '../../../operations/cluster/api';
import { survey } from '../../../operations/restore/survey';
import {
  abort,
  command,
  fileWith,
  journalOf,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { killAt, meddling } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import {
  BEFORE_BACKUP,
  FOLDER,
  GOOD_TIME,
  loseSegment,
  PLAIN,
  promised,
  refusalOf,
  rewoundTo,
  run,
  shop,
} from '../../support/cluster/postgres/fixtures';
import {
  expectOldIntact,
  expectRefusal,
  IN_PLACE,
  lastRecord,
  purges,
  restore,
  SWITCH,
  timeIn,
  up,
} from './support';

const at = (time: string) => ({ ...SWITCH, to: { time } });

describe('bad input', () => {
  test('a time in the future is refused, and the present moment is not', async () => {
    const world = await shop('flux');
    expect(await expectRefusal(world, at('2026-03-01T13:00:00Z'))).toMatch(
      /^TargetUnreachable: 2026-03-01T13:00:00Z is in the future/,
    );
    const now = timeIn(world);
    await run(world, restore(at(now)));
    expect(world.rows()).toEqual(rewoundTo(world, now));
  });

  test('a time before the end of the first backup is refused, and that very end is not', async () => {
    const world = await shop('flux');
    const end = world.archive(`${FOLDER}/orders`).backups[0]!.time;
    for (const time of [BEFORE_BACKUP, new Date(end - 1).toISOString()])
      expect(await expectRefusal(world, at(time))).toContain('before the first usable backup');
    await run(world, restore(at(new Date(end).toISOString())));
    expect(world.rows()).toEqual(rewoundTo(world, new Date(end).toISOString()));
  });

  test.each([
    ['a time with no zone', [at('2026-03-01T12:01:00')], /no time zone/],
    ['two targets', [{ ...SWITCH, to: { time: GOOD_TIME, lsn: '0/1' } }], /is not one target/],
    ['a misspelt target', [{ ...SWITCH, to: { tiem: GOOD_TIME } }], /tiem/],
    ['no target', [{ id: 'undo' }], /restores\[0\]/],
    ['a misspelt setting', [{ ...SWITCH, mdoe: 'in-place' }], /mdoe/],
    ['a repeated id', [SWITCH, SWITCH], /"undo" is taken by an earlier entry/],
  ])('%s does not get as far as the cluster', (_name, entries, message) => {
    expect(() => restoring(...entries)).toThrow(message);
    expect(restoring(SWITCH, { ...SWITCH, id: 'other' }).plan.history).toHaveLength(3);
  });

  test.each([
    ['removed', [], /the file lacks restore "undo".*\n.*id: 'undo'/],
    ['renamed', [{ ...SWITCH, id: 'redo' }], /the file lacks restore "undo"/],
    ['given another time', [at('2026-03-01T12:01:01Z')], /append a new entry instead/],
    ['given another mode', [IN_PLACE], /append a new entry instead/],
  ])(
    'a finished entry that is %s is refused by the preview and the step',
    async (_name, entries, why) => {
      const world = await shop();
      await up(world, restoring(SWITCH));
      const { deeds } = world;
      const edited = restoring(...entries);
      expect(await refusalOf(survey(sessionOn(world), [edited.plan]))).toMatch(why);
      expect(await refusalOf(run(world, pulumiStep(edited)))).toMatch(/^HistoryRewritten: /);
      expect(world.deeds).toEqual(deeds);
    },
  );

  test('a finished entry may be spelt otherwise, or given other checks and limits', async () => {
    const world = await shop();
    await up(world, restoring(SWITCH));
    const { deeds } = world;
    const respelt = { ...at('2026-03-01 14:01+02'), checks: ['SELECT true'], timeoutMinutes: 5 };
    await up(world, restoring(respelt));
    expect(world.deeds).toEqual(deeds);
  });

  test.each(['2026-03-01 12:01:00Z', '2026-03-01T14:01:00+02', '2026-03-01 17:31:00.000001+05:30'])(
    '%s reaches PostgreSQL in a form that it accepts',
    async (time) => {
      const world = await shop();
      await run(world, restore(at(time)));
      expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    },
  );

  test('a time in an earlier archive is refused with the entry that reads it', async () => {
    const world = await shop();
    const first = { id: 'first', to: 'latest' };
    await up(world, restoring(first));
    expect(await refusalOf(run(world, restore(first, SWITCH)))).toContain(
      `{ id: 'undo', mode: 'switch', to: { time: '${GOOD_TIME}' }, from: 'orders' }`,
    );
    await run(world, restore(first, { ...SWITCH, from: 'orders' }));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });

  test('a copy refuses a name that exists', async () => {
    const world = await shop();
    const rendered: any = PLAIN.plan.objects.find(({ kind }) => kind === 'Cluster');
    world.api.create({ ...rendered, metadata: { name: 'staging', namespace: 'staging' } });
    const copy = pulumiStep(fileWith({}, { copyOf: { database: 'orders' } }));
    expect(await refusalOf(run(world, copy))).toMatch(/^ForeignCluster: Cluster staging\/staging/);
    expect(world.deeds).toEqual([]);
  });
});

describe('one restore at a time', () => {
  test('one that has started goes first, and the second is not queued', async () => {
    const world = await shop();
    await killAt(world, 'step recover', restore(SWITCH));
    const journal = journalOf(world);
    const other = { id: 'another', to: 'latest' };
    for (const second of [command(PLAIN, { entry: other }), restore(SWITCH, other), restore(other)])
      expect(await refusalOf(run(world, second))).toMatch(/^ConcurrentRestore: restore "undo"/);
    expect(journalOf(world)).toEqual(journal);
    await run(world, command(PLAIN));
    expect(journalOf(world).restores.map(({ id }) => id)).toEqual(['undo']);
  });

  test('of two entries that have not run, the older goes first', async () => {
    const world = await shop();
    const message = await refusalOf(run(world, restore(SWITCH, { id: 'another', to: 'latest' })));
    expect(message).toMatch(/^ConcurrentRestore: restore "undo" of orders has not run/);
    expect(journalOf(world).restores).toEqual([]);
  });
});

describe('a failure names its reason, its evidence and the next step', () => {
  test('an unreachable target', async () => {
    const world = await shop();
    const backup = world.archive(`${FOLDER}/orders`).backups[0]!.id;
    const entry = { ...IN_PLACE, to: { name: 'never_made', backup } };
    expect(await refusalOf(run(world, restore(entry)))).toMatch(
      /^TargetUnreachable: the log says "recovery ended before .*"; .*choose an earlier one/,
    );
    expectOldIntact(world);
  });

  test('missing WAL that only replay can place before the target', async () => {
    const world = await shop();
    const time = timeIn(world);
    world.wait(5);
    const { wal } = world.archive(`${FOLDER}/orders`);
    const lost = loseSegment(world, -1);
    const uploaded = new Date(wal.at(-2)!.time).toISOString();
    expect(uploaded < time).toBe(true);
    const message = await refusalOf(run(world, restore({ ...IN_PLACE, to: { time: uploaded } })));
    expect(message).toMatch(
      new RegExp(`^MissingWal: replay stopped at WAL ${lost}.*earlier target`),
    );
    expectOldIntact(world);
  });

  test('the wrong major version', async () => {
    const file = fileWith({ postgres: '18.1', restores: [IN_PLACE] });
    expect(await expectRefusal(await shop(), IN_PLACE, file)).toMatch(
      /^WrongMajorVersion: .* PostgreSQL 17, not 18; set "postgres" to 17/,
    );
  });

  test.each([
    ['BadCredentials', 'An error occurred (AccessDenied)', "correct the store's credentials"],
    ['WrongMajorVersion', 'database files are incompatible with server', 'set "postgres"'],
    ['MissingWal', 'WAL ends before end of online backup', 'choose another backup'],
    ['TargetUnreachable', 'no target backup found', 'among those that remain'],
    ['ArchiveExists', 'Expected empty archive', 'a new id'],
    ['NoCapacity', 'No space left on device', 'raise "storage"'],
    ['RecoveryFailed', 'something unheard of', '--abort'],
  ])('%s for "%s", and the next run recovers afresh', async (reason, line, next) => {
    const world = await shop();
    world.faults.recoveryLog = line;
    const message = await refusalOf(run(world, restore(SWITCH)));
    expect(message).toMatch(new RegExp(`^${reason}: `));
    expect(message).toContain(`"${line}"`);
    expect(message).toContain(next);
    expectOldIntact(world);

    world.faults.recoveryLog = undefined;
    await run(world, restore(SWITCH));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });

  test.each([
    ['Cluster', 'orders'],
    ['PersistentVolumeClaim', 'orders-2'],
  ])('a stuck finalizer on a %s, and the next run does not purge again', async (kind, name) => {
    const world = await shop();
    const stuck = world.api.get(kind, name, 'shop');
    world.api.patch(stuck, { metadata: { finalizers: ['example.org/snapshot'] } });
    expect(await refusalOf(run(world, restore(IN_PLACE)))).toMatch(
      new RegExp(`^StuckFinalizer: .*${kind} ${name} .*example.org/snapshot; see "kubectl`),
    );
    world.api.patch(stuck, { metadata: { finalizers: [] } });
    await run(world, restore(IN_PLACE));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    expect(purges(world)).toHaveLength(1);
  });

  test('a missing permission on volumes, before clients are cut off', async () => {
    const world = await shop();
    const session = sessionOn(world, async ({ name }, effect) => {
      if (name.startsWith('patch PersistentVolume')) throw new ApiError(403, 'volumes: forbidden');
      return effect();
    });
    expect(await refusalOf(restore(IN_PLACE)(session))).toContain('volumes: forbidden');
    expectOldIntact(world);
  });
});

test('a replica pod that goes away just as it is relabelled does not stop the cut-over', async () => {
  const world = await shop();
  const evict = () => world.api.delete(world.api.get('Pod', 'orders-2', 'shop'));
  await meddling(world, 'patch Pod orders-2', evict, restore(SWITCH));
  expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
});

test('an aborted entry can be withdrawn, and a half-aborted one cannot be resumed', async () => {
  const world = await shop();
  await killAt(world, 'step serve', restore(SWITCH));
  await killAt(world, 'delete Cluster orders-undo', abort(restoring(SWITCH)));
  expect(await refusalOf(run(world, restore(SWITCH)))).toContain('is half aborted');
  await run(world, abort(PLAIN));
  expect(lastRecord(world).outcome).toContain('unfenced and serves again');
  await up(world, PLAIN);
  expect(world.rows()).toEqual(promised(world));
});
