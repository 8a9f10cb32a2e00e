import { ApiError } from '../../../../operations/kubernetes/api';
import { pendingChanges } from '../../../../operations/pending-changes/pending-changes';
import { interrupting, killAt } from '../../../support/cluster/faults';
import {
  abort,
  command,
  fileWith,
  journalOf,
  pulumiStep,
  restoring,
} from '../../../support/cluster/postgres/entry-points';
import {
  BEFORE_BACKUP,
  FOLDER,
  GOOD_TIME,
  loseSegment,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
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
    const k8s = await shop('flux');
    expect(await expectRefusal(k8s, at('2026-03-01T13:00:00Z'))).toMatch(
      /^TargetUnreachable: 2026-03-01T13:00:00Z is in the future/,
    );
    const now = timeIn(k8s);
    await run(k8s, restore(at(now)));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, now));
  });

  test('a time before the end of the first backup is refused, and that very end is not', async () => {
    const k8s = await shop('flux');
    const end = k8s.pg.archive(`${FOLDER}/orders`).backups[0]!.time;
    for (const time of [BEFORE_BACKUP, new Date(end - 1).toISOString()])
      expect(await expectRefusal(k8s, at(time))).toContain('before the first usable backup');
    await run(k8s, restore(at(new Date(end).toISOString())));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, new Date(end).toISOString()));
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
      const k8s = await shop();
      await up(k8s, restoring(SWITCH));
      const { events } = k8s.recorder;
      const edited = restoring(...entries);
      expect(await refusalOf(pendingChanges(sessionOn(k8s), [edited.plan]))).toMatch(why);
      expect(await refusalOf(run(k8s, pulumiStep(edited)))).toMatch(/^HistoryRewritten: /);
      expect(k8s.recorder.events).toEqual(events);
    },
  );

  test('a finished entry may be spelt otherwise, or given other checks and limits', async () => {
    const k8s = await shop();
    await up(k8s, restoring(SWITCH));
    const { events } = k8s.recorder;
    const respelt = { ...at('2026-03-01 14:01+02'), checks: ['SELECT true'], timeoutMinutes: 5 };
    await up(k8s, restoring(respelt));
    expect(k8s.recorder.events).toEqual(events);
  });

  test.each(['2026-03-01 12:01:00Z', '2026-03-01T14:01:00+02', '2026-03-01 17:31:00.000001+05:30'])(
    '%s reaches PostgreSQL in a form that it accepts',
    async (time) => {
      const k8s = await shop();
      await run(k8s, restore(at(time)));
      expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    },
  );

  test('a time in an earlier archive is refused with the entry that reads it', async () => {
    const k8s = await shop();
    const first = { id: 'first', to: 'latest' };
    await up(k8s, restoring(first));
    expect(await refusalOf(run(k8s, restore(first, SWITCH)))).toContain(
      `{ id: 'undo', mode: 'switch', to: { time: '${GOOD_TIME}' }, from: 'orders' }`,
    );
    await run(k8s, restore(first, { ...SWITCH, from: 'orders' }));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test('a copy refuses a name that exists', async () => {
    const k8s = await shop();
    const rendered: any = PLAIN.plan.objects.find(({ kind }) => kind === 'Cluster');
    k8s.api.create({ ...rendered, metadata: { name: 'staging', namespace: 'staging' } });
    const copy = pulumiStep(fileWith({}, { copyOf: { database: 'orders' } }));
    expect(await refusalOf(run(k8s, copy))).toMatch(/^ForeignCluster: Cluster staging\/staging/);
    expect(k8s.recorder.events).toEqual([]);
  });
});

describe('one restore at a time', () => {
  test('one that has started goes first, and the second is not queued', async () => {
    const k8s = await shop();
    await killAt(k8s, 'step recover', restore(SWITCH));
    const journal = journalOf(k8s);
    const other = { id: 'another', to: 'latest' };
    for (const second of [command(PLAIN, { entry: other }), restore(SWITCH, other), restore(other)])
      expect(await refusalOf(run(k8s, second))).toMatch(/^ConcurrentRestore: restore "undo"/);
    expect(journalOf(k8s)).toEqual(journal);
    await run(k8s, command(PLAIN));
    expect(journalOf(k8s).restores.map(({ id }) => id)).toEqual(['undo']);
  });

  test('of two entries that have not run, the older goes first', async () => {
    const k8s = await shop();
    const message = await refusalOf(run(k8s, restore(SWITCH, { id: 'another', to: 'latest' })));
    expect(message).toMatch(/^ConcurrentRestore: restore "undo" of orders has not run/);
    expect(journalOf(k8s).restores).toEqual([]);
  });
});

describe('a failure names its reason, its evidence and the next step', () => {
  test('an unreachable target', async () => {
    const k8s = await shop();
    const backup = k8s.pg.archive(`${FOLDER}/orders`).backups[0]!.id;
    const entry = { ...IN_PLACE, to: { name: 'never_made', backup } };
    expect(await refusalOf(run(k8s, restore(entry)))).toMatch(
      /^TargetUnreachable: the log says "recovery ended before .*"; .*choose an earlier one/,
    );
    expectOldIntact(k8s);
  });

  test('missing WAL that only replay can place before the target', async () => {
    const k8s = await shop();
    const time = timeIn(k8s);
    k8s.wait(5);
    const { wal } = k8s.pg.archive(`${FOLDER}/orders`);
    const lost = loseSegment(k8s, -1);
    const uploaded = new Date(wal.at(-2)!.time).toISOString();
    expect(uploaded < time).toBe(true);
    const message = await refusalOf(run(k8s, restore({ ...IN_PLACE, to: { time: uploaded } })));
    expect(message).toMatch(
      new RegExp(`^MissingWal: replay stopped at WAL ${lost}.*earlier target`),
    );
    expectOldIntact(k8s);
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
    const k8s = await shop();
    k8s.faults.recoveryLog = line;
    const message = await refusalOf(run(k8s, restore(SWITCH)));
    expect(message).toMatch(new RegExp(`^${reason}: `));
    expect(message).toContain(`"${line}"`);
    expect(message).toContain(next);
    expectOldIntact(k8s);

    k8s.faults.recoveryLog = undefined;
    await run(k8s, restore(SWITCH));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test.each([
    ['Cluster', 'orders'],
    ['PersistentVolumeClaim', 'orders-2'],
  ])('a stuck finalizer on a %s, and the next run does not purge again', async (kind, name) => {
    const k8s = await shop();
    const stuck = k8s.api.get(kind, name, 'shop');
    k8s.api.patch(stuck, { metadata: { finalizers: ['example.org/snapshot'] } });
    expect(await refusalOf(run(k8s, restore(IN_PLACE)))).toMatch(
      new RegExp(`^StuckFinalizer: .*${kind} ${name} .*example.org/snapshot; see "kubectl`),
    );
    k8s.api.patch(stuck, { metadata: { finalizers: [] } });
    await run(k8s, restore(IN_PLACE));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    expect(purges(k8s)).toHaveLength(1);
  });

  test('a missing permission on volumes, before clients are cut off', async () => {
    const k8s = await shop();
    const session = sessionOn(k8s, async ({ name }, effect) => {
      if (name.startsWith('patch PersistentVolume')) throw new ApiError(403, 'volumes: forbidden');
      return effect();
    });
    expect(await refusalOf(restore(IN_PLACE)(session))).toContain('volumes: forbidden');
    expectOldIntact(k8s);
  });
});

test('a replica pod that goes away just as it is relabelled does not stop the cut-over', async () => {
  const k8s = await shop();
  const evict = () => k8s.api.delete(k8s.api.get('Pod', 'orders-2', 'shop'));
  await interrupting(k8s, 'patch Pod orders-2', evict, restore(SWITCH));
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
});

test('an aborted entry can be withdrawn, and a half-aborted one cannot be resumed', async () => {
  const k8s = await shop();
  await killAt(k8s, 'step serve', restore(SWITCH));
  await killAt(k8s, 'delete Cluster orders-undo', abort(restoring(SWITCH)));
  expect(await refusalOf(run(k8s, restore(SWITCH)))).toContain('is half aborted');
  await run(k8s, abort(PLAIN));
  expect(lastRecord(k8s).outcome).toContain('unfenced and serves again');
  await up(k8s, PLAIN);
  expect(k8s.pg.rows()).toEqual(promised(k8s));
});
