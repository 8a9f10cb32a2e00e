import { abortRollout, runRollout } from '../../../../operations/postgres/rollout/driver';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { interrupting, killAt } from '../../../support/cluster/faults';
import { pulumiStep, restoring } from '../../../support/cluster/postgres/entry-points';
import { GOOD_TIME, rewoundTo, shop } from '../../../support/cluster/postgres/fixtures';
import { withInstances } from '../../../support/cluster/rollout/instances';
import { run, sessionOn } from '../../../support/cluster/session';
import { command, PLAN, pulumiUp, restoreIs, showsChange, WHOLE, withToken } from './support';

const STANDBY = { replica: { enabled: true } };
const annotated = (annotations: object) => ({ metadata: { annotations } });
const HIBERNATED = annotated({ 'cnpg.io/hibernation': 'on' });
const switchTo = (promote: string) => command({ promote, restart: false });

describe('the choice of a primary', () => {
  test.each([
    [{ promote: 'orders-3' }, [...WHOLE.slice(0, 2), 'promote orders-3', 'restart orders-1']],
    [{ promote: 'orders-1' }, [...WHOLE, 'promote orders-1']],
    [{ promote: 'orders-1', restart: false }, []],
  ])('%j', async (request, events) => {
    const k8s = withInstances();
    const { outcome } = await run(k8s, command(request));
    expect(outcome).toContain(`${request.promote} is the primary`);
    expect([k8s.recorder.summary, k8s.instances.lost]).toEqual([events, []]);
  });

  test('passes over a replica that lags, and stops if all do', async () => {
    const k8s = withInstances();
    k8s.faults.lagging = ['orders-2', 'orders-3'];
    await expect(run(k8s, command())).rejects.toThrow('never promoted');
    expect(k8s.recorder.summary).toEqual(WHOLE.slice(0, 2));
    k8s.faults.lagging = ['orders-2'];
    await run(k8s, command());
    expect(k8s.recorder.summary.slice(2)).toEqual(['promote orders-3', 'restart orders-1']);
  });

  test('is not a replica that stopped streaming after it had the marker', async () => {
    const k8s = withInstances();
    let asked = 0;
    const session = sessionOn(k8s, async ({ name }, effect) => {
      if (name === 'hasMarker orders-2' && ++asked === 2)
        k8s.instances.servers.get('orders-2')!.streaming = false;
      return effect();
    });
    await expect(switchTo('orders-2')(session)).rejects.toThrow('orders-2 to stream');
    expect([k8s.recorder.summary, k8s.instances.lost]).toEqual([[], []]);
  });

  test('can be made while a supervised update waits for it', async () => {
    const k8s = withInstances();
    k8s.instances.change({ status: { phase: 'Waiting for user action' } });
    await switchTo('orders-2')(sessionOn(k8s));
    expect(k8s.instances.primary).toBe('orders-2');
  });
});

test.each<[string, (k8s: FakeCluster) => unknown, object]>([
  ['did you mean "orders-1"?', () => {}, { promote: 'orders-9' }],
  ['orders-2 to replay', (k8s) => (k8s.faults.lagging = ['orders-2']), { promote: 'orders-2' }],
  ['orders-3 to be ready', (k8s) => k8s.instances.setReady('orders-3', 'False'), {}],
  ['orders-3 to stream', (k8s) => (k8s.instances.servers.get('orders-3')!.streaming = false), {}],
  ['is hibernated', (k8s) => k8s.instances.change(HIBERNATED), {}],
  [
    'fenced',
    (k8s) => k8s.instances.change(annotated({ 'cnpg.io/fencedInstances': '["orders-2"]' })),
    {},
  ],
  [
    'major upgrade',
    (k8s) => k8s.instances.change({ status: { pgDataImageInfo: { majorVersion: 16 } } }),
    {},
  ],
  ['disk space', (k8s) => k8s.instances.change({ status: { phase: 'Not enough disk space' } }), {}],
  ['cannot be promoted', (k8s) => k8s.instances.change({ spec: STANDBY }), { promote: 'orders-2' }],
])('it is refused before anything changes: %s', async (message, spoil, request) => {
  const k8s = withInstances();
  spoil(k8s);
  const refusal = await run(k8s, command(request)).catch(String);
  expect(refusal).toContain(message);
  expect(refusal).toContain('nothing was changed');
  expect([k8s.recorder.summary, k8s.instances.rollouts.last?.state]).toEqual([[], 'refused']);
});

test.each([
  ['one instance', 1, {}, ['restart orders-1']],
  ['a standby', 2, STANDBY, ['restart orders-2', 'restart orders-1']],
  ['need every replica', 3, { postgresql: { synchronous: { number: 2 } } }, WHOLE],
])('downtime needs consent: %s', async (message, size, spec, events) => {
  const k8s = withInstances(size, spec);
  await expect(run(k8s, command())).rejects.toThrow(new RegExp(`${message}.*--yes`));
  expect(k8s.recorder.summary).toEqual([]);
  await run(k8s, command({ acceptDowntime: true }));
  expect(k8s.recorder.summary).toEqual(events);
});

test.each([{ number: 1 }, { number: 2, dataDurability: 'preferred' }])(
  'synchronous replication with %j needs none',
  async (synchronous) => {
    const k8s = withInstances(3, { postgresql: { synchronous } });
    await run(k8s, command());
    expect(k8s.recorder.summary).toEqual(WHOLE);
  },
);

describe('a fault on the way', () => {
  test.each([
    [{ neverReady: 'orders-2' }, 'orders-2 to be ready', 1],
    [{ neverStreams: 'orders-2' }, 'orders-2 to stream', 1],
    [{ keepsPrimary: true }, 'kept orders-1 as the primary', 2],
  ])('%j stops it, and it goes on once that is fixed', async (faults, message, done) => {
    const k8s = withInstances();
    Object.assign(k8s.faults, faults);
    const error = await run(k8s, command()).catch(String);
    expect(error).toContain(message);
    expect(error).toContain('run "keelson rollout test orders"');
    expect(k8s.recorder.summary).toEqual(WHOLE.slice(0, done));
    for (const key in faults) Object.assign(k8s.faults, { [key]: undefined });
    await run(k8s, command());
    expect(k8s.recorder.summary).toEqual(WHOLE);
  });

  test('the old primary stays while the Service does not lead to the new one', async () => {
    const k8s = withInstances();
    k8s.faults.serviceStays = true;
    await expect(run(k8s, command())).rejects.toThrow('a standby answered');
    expect(k8s.recorder.summary).toEqual(WHOLE.slice(0, 3));
  });

  test('a switchover that lost commits after the marker is never a success', async () => {
    const k8s = withInstances();
    k8s.faults.disconnects = true;
    await expect(run(k8s, command())).rejects.toThrow('may be lost');
    expect(k8s.instances.lost).not.toEqual([]);
    expect(k8s.recorder.summary).toEqual(WHOLE.slice(0, 3));
  });

  test('a proof that can no longer be had is said to be missing', async () => {
    const k8s = withInstances();
    k8s.faults.walRecycled = true;
    expect((await run(k8s, command())).outcome).toMatch(/but the WAL .* is gone/);
  });

  test('a failover stops it once, and it then goes by the new primary', async () => {
    const k8s = withInstances();
    const failedOver = interrupting(
      k8s,
      'delete Pod orders-2',
      () => k8s.instances.failOver('orders-3'),
      command(),
    );
    await expect(failedOver).rejects.toThrow('orders-3 took over from orders-1');
    expect(k8s.recorder.summary).toEqual(['restart orders-2', 'promote orders-3']);
    expect((await run(k8s, command())).outcome).toContain('may be lost');
    expect(k8s.recorder.summary.slice(2)).toEqual([
      'restart orders-1',
      'promote orders-1',
      'restart orders-3',
    ]);
  });

  test('an unfinished one takes another --promote, but does not change its kind', async () => {
    const k8s = withInstances();
    await killAt(k8s, 'delete Pod orders-3', command({ promote: 'orders-2' }));
    await expect(switchTo('orders-3')(sessionOn(k8s))).rejects.toThrow('without --no-restart');
    await run(k8s, command({ promote: 'orders-3' }));
    expect(k8s.recorder.summary.slice(2)).toEqual(['promote orders-3', 'restart orders-1']);
  });
});

describe('restores', () => {
  test('none begins during one, and one that a restore stopped goes on after its abort', async () => {
    const k8s = withInstances();
    await killAt(k8s, 'delete Pod orders-3', command());
    await restoreIs(k8s, 'running');
    for (const entryPoint of [command(), pulumiUp(withToken('one'))])
      await expect(entryPoint(sessionOn(k8s))).rejects.toThrow('ConcurrentRestore');
    await restoreIs(k8s, 'aborted');
    await run(k8s, command());
    expect(k8s.recorder.summary).toEqual(WHOLE);
  });

  test.each([
    [{}, 'needs no restart'],
    [{ promote: 'orders-2' }, 'without promoting orders-2'],
  ])('what a restore has replaced meanwhile is left alone: %j', async (request, message) => {
    const k8s = withInstances();
    await killAt(k8s, 'delete Pod orders-3', command());
    k8s.instances.createCluster();
    const said = await run(k8s, command(request)).then(({ outcome }) => outcome, String);
    expect(said).toContain(message);
    expect([k8s.recorder.summary, k8s.instances.rollouts.last?.state]).toEqual([
      ['restart orders-2'],
      'finished',
    ]);
  });

  test.each([
    ['dead', (rollouts: object) => rollouts],
    ['unreadable', () => ({ version: 2 })],
  ])('a rollout that is %s holds none up, and its record is kept', async (_, edit) => {
    const other = withInstances();
    await killAt(other, 'delete Pod orders-3', command());
    const rollouts = edit(other.instances.journal.rollouts as object);
    const k8s = await shop();
    const stored = other.api.get('ConfigMap', 'orders-restores', 'shop');
    const data = { 'journal.json': JSON.stringify({ ...other.instances.journal, rollouts }) };
    k8s.api.create({ ...stored, data });
    await pulumiStep(restoring({ id: 'undo', to: { time: GOOD_TIME } }))(sessionOn(k8s));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    const after = k8s.api.find(stored).data['journal.json'];
    expect(JSON.parse(after).rollouts).toEqual(rollouts);
  });
});

describe('the token', () => {
  const [ONE, TWO] = [withToken('one'), withToken('two', 'orders-3')];

  test('runs once, by either entry point, and again when it changes', async () => {
    const k8s = withInstances();
    expect(await showsChange(k8s, ONE)).toBe(true);
    await runRollout(sessionOn(k8s), ONE);
    expect(await showsChange(k8s, ONE)).toBe(false);
    await pulumiUp(ONE)(sessionOn(k8s));
    expect(k8s.recorder.summary).toEqual(WHOLE);
    await pulumiUp(TWO)(sessionOn(k8s));
    expect([k8s.recorder.summary.length, k8s.instances.primary]).toEqual([8, 'orders-3']);
    expect(await showsChange(k8s, TWO)).toBe(false);
  });

  test('that is done neither stops the command, nor lends it its promote', async () => {
    const k8s = withInstances();
    await pulumiUp(TWO)(sessionOn(k8s));
    await run(k8s, command({}, TWO));
    expect([k8s.recorder.summary.length, k8s.instances.primary]).toEqual([8, 'orders-1']);
    expect(await showsChange(k8s, TWO)).toBe(false);
  });

  test('stays due after a switchover alone, a refusal or a failure, but not an abort', async () => {
    const k8s = withInstances();
    await run(k8s, command({ promote: 'orders-2', restart: false }, ONE));
    await expect(run(k8s, command({ promote: 'x' }, ONE))).rejects.toThrow('refused');
    await expect(abortRollout(sessionOn(k8s), PLAN)).rejects.toThrow('NothingToDo');
    k8s.faults.neverReady = 'orders-1';
    await expect(run(k8s, command({}, ONE))).rejects.toThrow('stopped at step');
    expect(await showsChange(k8s, ONE)).toBe(true);
    await abortRollout(sessionOn(k8s), ONE);
    expect(await showsChange(k8s, ONE)).toBe(false);
  });

  test('that is taken back leaves the earlier one done, and starts afresh if it returns', async () => {
    const k8s = withInstances();
    await pulumiUp(ONE)(sessionOn(k8s));
    await killAt(k8s, 'delete Pod orders-3', pulumiUp(TWO));
    await pulumiUp(ONE)(sessionOn(k8s));
    await run(k8s, command({}, ONE));
    expect([k8s.recorder.summary.length, await showsChange(k8s, ONE)]).toEqual([8, false]);
    await pulumiUp(TWO)(sessionOn(k8s));
    expect(k8s.recorder.summary).toHaveLength(12);
  });

  test('that changes during a rollout spares the pods that are newer than it', async () => {
    const k8s = withInstances();
    await killAt(k8s, 'delete Pod orders-3', pulumiUp(ONE));
    await pulumiUp(withToken('two'))(sessionOn(k8s));
    expect(k8s.recorder.summary.filter((event) => event.startsWith('restart')).slice(3)).toEqual([
      'restart orders-2',
    ]);
    expect(k8s.instances.rollouts.settled).toBe('two');
  });

  test.each<[string, number, (k8s: FakeCluster) => void]>([
    ['creates', 0, (k8s) => k8s.instances.createCluster()],
    ['restores', 3, (k8s) => k8s.instances.createCluster()],
    ['hibernates', 3, (k8s) => k8s.instances.change(HIBERNATED)],
  ])('restarts nothing that the same change %s, even in a second run', async (_, size, apply) => {
    const k8s = withInstances(size);
    const failing = pulumiUp(TWO, () => {
      apply(k8s);
      throw new Error('Ready timed out');
    });
    await expect(failing(sessionOn(k8s))).rejects.toThrow('Ready timed out');
    await pulumiUp(TWO)(sessionOn(k8s));
    expect([k8s.recorder.summary, await showsChange(k8s, TWO)]).toEqual([[], false]);
  });
});
