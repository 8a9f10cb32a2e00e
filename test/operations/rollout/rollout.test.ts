import { abortRollout, runRollout } from '../../../operations/rollout/driver';
import { pulumiStep, restoring } from '../../support/cluster/postgres/entry-points';
import { Instances } from '../../support/cluster/rollout/instances';
import { sessionOn } from '../../support/cluster/postgres/session';
import { GOOD_TIME, rewoundTo, shop } from '../../support/cluster/postgres/fixtures';
import {
  command,
  killAt,
  meddling,
  PLAN,
  pulumiUp,
  restoreIs,
  showsChange,
  WHOLE,
  withToken,
} from './support';

const STANDBY = { replica: { enabled: true } };
const annotated = (annotations: object) => ({ metadata: { annotations } });
const HIBERNATED = annotated({ 'cnpg.io/hibernation': 'on' });
const switchTo = (promote: string) => command({ promote, restart: false });

describe('the choice of a primary', () => {
  test.each([
    [{ promote: 'orders-3' }, [...WHOLE.slice(0, 2), 'promote orders-3', 'restart orders-1']],
    [{ promote: 'orders-1' }, [...WHOLE, 'promote orders-1']],
    [{ promote: 'orders-1', restart: false }, []],
  ])('%j', async (request, deeds) => {
    const world = new Instances();
    const { outcome } = await command(request)(world.session());
    expect(outcome).toContain(`${request.promote} is the primary`);
    expect([world.deeds, world.lost]).toEqual([deeds, []]);
  });

  test('passes over a replica that lags, and stops if all do', async () => {
    const world = new Instances();
    world.faults.lagging = ['orders-2', 'orders-3'];
    await expect(command()(world.session())).rejects.toThrow('never promoted');
    expect(world.deeds).toEqual(WHOLE.slice(0, 2));
    world.faults.lagging = ['orders-2'];
    await command()(world.session());
    expect(world.deeds.slice(2)).toEqual(['promote orders-3', 'restart orders-1']);
  });

  test('is not a replica that stopped streaming after it had the marker', async () => {
    const world = new Instances();
    let asked = 0;
    const session = world.session(async ({ name }, effect) => {
      if (name === 'hasMarker orders-2' && ++asked === 2)
        world.servers.get('orders-2')!.streaming = false;
      return effect();
    });
    await expect(switchTo('orders-2')(session)).rejects.toThrow('orders-2 to stream');
    expect([world.deeds, world.lost]).toEqual([[], []]);
  });

  test('can be made while a supervised update waits for it', async () => {
    const world = new Instances();
    world.change({ status: { phase: 'Waiting for user action' } });
    await switchTo('orders-2')(world.session());
    expect(world.primary).toBe('orders-2');
  });
});

test.each<[string, (world: Instances) => unknown, object]>([
  ['did you mean "orders-1"?', () => {}, { promote: 'orders-9' }],
  ['orders-2 to replay', (world) => (world.faults.lagging = ['orders-2']), { promote: 'orders-2' }],
  ['orders-3 to be ready', (world) => world.setReady('orders-3', 'False'), {}],
  ['orders-3 to stream', (world) => (world.servers.get('orders-3')!.streaming = false), {}],
  ['is hibernated', (world) => world.change(HIBERNATED), {}],
  ['fenced', (w) => w.change(annotated({ 'cnpg.io/fencedInstances': '["orders-2"]' })), {}],
  ['major upgrade', (w) => w.change({ status: { pgDataImageInfo: { majorVersion: 16 } } }), {}],
  ['disk space', (world) => world.change({ status: { phase: 'Not enough disk space' } }), {}],
  ['cannot be promoted', (world) => world.change({ spec: STANDBY }), { promote: 'orders-2' }],
])('it is refused before anything changes: %s', async (message, spoil, request) => {
  const world = new Instances();
  spoil(world);
  const refusal = await command(request)(world.session()).catch(String);
  expect(refusal).toContain(message);
  expect(refusal).toContain('nothing was changed');
  expect([world.deeds, world.rollouts.last?.state]).toEqual([[], 'refused']);
});

test.each([
  ['one instance', 1, {}, ['restart orders-1']],
  ['a standby', 2, STANDBY, ['restart orders-2', 'restart orders-1']],
  ['need every replica', 3, { postgresql: { synchronous: { number: 2 } } }, WHOLE],
])('downtime needs consent: %s', async (message, size, spec, deeds) => {
  const world = new Instances(size, spec);
  await expect(command()(world.session())).rejects.toThrow(new RegExp(`${message}.*--yes`));
  expect(world.deeds).toEqual([]);
  await command({ acceptDowntime: true })(world.session());
  expect(world.deeds).toEqual(deeds);
});

test.each([{ number: 1 }, { number: 2, dataDurability: 'preferred' }])(
  'synchronous replication with %j needs none',
  async (synchronous) => {
    const world = new Instances(3, { postgresql: { synchronous } });
    await command()(world.session());
    expect(world.deeds).toEqual(WHOLE);
  },
);

describe('trouble on the way', () => {
  test.each([
    [{ neverReady: 'orders-2' }, 'orders-2 to be ready', 1],
    [{ neverStreams: 'orders-2' }, 'orders-2 to stream', 1],
    [{ keepsPrimary: true }, 'kept orders-1 as the primary', 2],
  ])('%j stops it, and it goes on once that is cured', async (faults, message, done) => {
    const world = new Instances();
    Object.assign(world.faults, faults);
    const error = await command()(world.session()).catch(String);
    expect(error).toContain(message);
    expect(error).toContain('run "keelson rollout test orders"');
    expect(world.deeds).toEqual(WHOLE.slice(0, done));
    for (const key in faults) Object.assign(world.faults, { [key]: undefined });
    await command()(world.session());
    expect(world.deeds).toEqual(WHOLE);
  });

  test('the old primary stays while the Service does not lead to the new one', async () => {
    const world = new Instances();
    world.faults.serviceStays = true;
    await expect(command()(world.session())).rejects.toThrow('a standby answered');
    expect(world.deeds).toEqual(WHOLE.slice(0, 3));
  });

  test('a switchover that lost commits after the marker is never a success', async () => {
    const world = new Instances();
    world.faults.disconnects = true;
    await expect(command()(world.session())).rejects.toThrow('may be lost');
    expect(world.lost).not.toEqual([]);
    expect(world.deeds).toEqual(WHOLE.slice(0, 3));
  });

  test('a proof that can no longer be had is said to be missing', async () => {
    const world = new Instances();
    world.faults.walRecycled = true;
    expect((await command()(world.session())).outcome).toMatch(/but the WAL .* is gone/);
  });

  test('a failover stops it once, and it then goes by the new primary', async () => {
    const world = new Instances();
    const session = meddling(world, 'delete orders-2', () => world.failOver('orders-3'));
    await expect(command()(session)).rejects.toThrow('orders-3 took over from orders-1');
    expect(world.deeds).toEqual(['restart orders-2', 'promote orders-3']);
    expect((await command()(world.session())).outcome).toContain('may be lost');
    expect(world.deeds.slice(2)).toEqual([
      'restart orders-1',
      'promote orders-1',
      'restart orders-3',
    ]);
  });

  test('an unfinished one takes another --promote, but does not change its kind', async () => {
    const world = new Instances();
    await killAt(world, 'delete orders-3', command({ promote: 'orders-2' }));
    await expect(switchTo('orders-3')(world.session())).rejects.toThrow('without --no-restart');
    await command({ promote: 'orders-3' })(world.session());
    expect(world.deeds.slice(2)).toEqual(['promote orders-3', 'restart orders-1']);
  });
});

describe('restores', () => {
  test('none begins during one, and one that a restore stopped goes on after its abort', async () => {
    const world = new Instances();
    await killAt(world, 'delete orders-3', command());
    await restoreIs(world, 'running');
    for (const door of [command(), pulumiUp(withToken('one'))])
      await expect(door(world.session())).rejects.toThrow('ConcurrentRestore');
    await restoreIs(world, 'aborted');
    await command()(world.session());
    expect(world.deeds).toEqual(WHOLE);
  });

  test.each([
    [{}, 'needs no restart'],
    [{ promote: 'orders-2' }, 'without promoting orders-2'],
  ])('what a restore has replaced meanwhile is left alone: %j', async (request, message) => {
    const world = new Instances();
    await killAt(world, 'delete orders-3', command());
    world.createCluster();
    const said = await command(request)(world.session()).then(({ outcome }) => outcome, String);
    expect(said).toContain(message);
    expect([world.deeds, world.rollouts.last?.state]).toEqual([['restart orders-2'], 'finished']);
  });

  test.each([
    ['dead', (rollouts: object) => rollouts],
    ['unreadable', () => ({ version: 2 })],
  ])('a rollout that is %s holds none up, and its record is kept', async (_, edit) => {
    const other = new Instances();
    await killAt(other, 'delete orders-3', command());
    const rollouts = edit(other.journal.rollouts as object);
    const world = await shop();
    const stored = other.api.get('ConfigMap', 'orders-restores', 'shop');
    const data = { 'journal.json': JSON.stringify({ ...other.journal, rollouts }) };
    world.api.create({ ...stored, data });
    await pulumiStep(restoring({ id: 'undo', to: { time: GOOD_TIME } }))(sessionOn(world));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    const after = world.api.find(stored).data['journal.json'];
    expect(JSON.parse(after).rollouts).toEqual(rollouts);
  });
});

describe('the token', () => {
  const [ONE, TWO] = [withToken('one'), withToken('two', 'orders-3')];

  test('runs once, by either door, and again when it changes', async () => {
    const world = new Instances();
    expect(await showsChange(world, ONE)).toBe(true);
    await runRollout(world.session(), ONE);
    expect(await showsChange(world, ONE)).toBe(false);
    await pulumiUp(ONE)(world.session());
    expect(world.deeds).toEqual(WHOLE);
    await pulumiUp(TWO)(world.session());
    expect([world.deeds.length, world.primary]).toEqual([8, 'orders-3']);
    expect(await showsChange(world, TWO)).toBe(false);
  });

  test('that is done neither stops the command, nor lends it its promote', async () => {
    const world = new Instances();
    await pulumiUp(TWO)(world.session());
    await command({}, TWO)(world.session());
    expect([world.deeds.length, world.primary]).toEqual([8, 'orders-1']);
    expect(await showsChange(world, TWO)).toBe(false);
  });

  test('stays due after a switchover alone, a refusal or a failure, but not an abort', async () => {
    const world = new Instances();
    await command({ promote: 'orders-2', restart: false }, ONE)(world.session());
    await expect(command({ promote: 'x' }, ONE)(world.session())).rejects.toThrow('refused');
    await expect(abortRollout(world.session(), PLAN)).rejects.toThrow('NothingToDo');
    world.faults.neverReady = 'orders-1';
    await expect(command({}, ONE)(world.session())).rejects.toThrow('stopped at step');
    expect(await showsChange(world, ONE)).toBe(true);
    await abortRollout(world.session(), ONE);
    expect(await showsChange(world, ONE)).toBe(false);
  });

  test('that is taken back leaves the earlier one done, and starts afresh if it returns', async () => {
    const world = new Instances();
    await pulumiUp(ONE)(world.session());
    await killAt(world, 'delete orders-3', pulumiUp(TWO));
    await pulumiUp(ONE)(world.session());
    await command({}, ONE)(world.session());
    expect([world.deeds.length, await showsChange(world, ONE)]).toEqual([8, false]);
    await pulumiUp(TWO)(world.session());
    expect(world.deeds).toHaveLength(12);
  });

  test('that changes during a rollout spares the pods that are newer than it', async () => {
    const world = new Instances();
    await killAt(world, 'delete orders-3', pulumiUp(ONE));
    await pulumiUp(withToken('two'))(world.session());
    expect(world.deeds.filter((deed) => deed.startsWith('restart')).slice(3)).toEqual([
      'restart orders-2',
    ]);
    expect(world.rollouts.settled).toBe('two');
  });

  test.each<[string, number, (world: Instances) => void]>([
    ['creates', 0, (world) => world.createCluster()],
    ['restores', 3, (world) => world.createCluster()],
    ['hibernates', 3, (world) => world.change(HIBERNATED)],
  ])('restarts nothing that the same change %s, even in a second run', async (_, size, apply) => {
    const world = new Instances(size);
    const failing = pulumiUp(TWO, () => {
      apply(world);
      throw new Error('Ready timed out');
    });
    await expect(failing(world.session())).rejects.toThrow('Ready timed out');
    await pulumiUp(TWO)(world.session());
    expect([world.deeds, await showsChange(world, TWO)]).toEqual([[], false]);
  });
});
