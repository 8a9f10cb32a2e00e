// Random histories of three replicas, under a client that writes to `dbt` between any two calls.
import fc from 'fast-check';
import assert from 'node:assert';
import type { ReplicaPlan } from '../../../charts/plans/replica-plan';
import { syncIsDue, syncReplicas } from '../../../operations/replicas/sync';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { afterHeadStart, flaky, inBursts, race, seeded } from '../../support/cluster/faults';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { directly, type Interceptor, sessionOn } from '../../support/cluster/session';
import { StateRecorder } from './state-recorder';
import {
  ARCHIVE,
  copiesOf,
  DBT,
  deployed,
  DEV,
  DRILL,
  expectWritable,
  HOUR,
  newBackup,
  newWal,
  planOf,
  RENDERED,
  skip,
  stale,
  storedState,
  syncing,
  UNPACKING_FAILED,
} from './support';

const RUNS = 30;

const which = fc.constantFrom(DBT, DBT, DBT, DEV, DRILL).map(({ key }) => key);
const event = <T extends Record<string, fc.Arbitrary<unknown>>>(is: string, fields?: T) =>
  fc.record({ is: fc.constant(is), ...fields });

const accident = fc.oneof(
  event('deletion', { of: which, index: fc.nat(2) }),
  event('lost state', { of: which }),
);
const FAULTS = [{}, {}, { recoveryLog: UNPACKING_FAILED }, { carry: 'full' }, { listing: 'down' }];
const SETTINGS = [
  { persistentSchemas: ['dbt'], ephemeral: false },
  { persistentSchemas: ['dbt', 'marts'], discardSchemas: ['marts'], ephemeral: false },
  { persistentSchemas: [] },
  { minimumLifetime: 0, grace: 0 },
  { minimumLifetime: 0, grace: 5 * HOUR },
];
const change = fc.oneof(
  { weight: 3, arbitrary: event('time', { seconds: fc.constantFrom(20, 150, HOUR, 3 * HOUR) }) },
  { weight: 2, arbitrary: event('backup') },
  event('wal'),
  event('pin', { of: which, index: fc.integer({ min: -2, max: 3 }) }),
  event('fault', { faults: fc.constantFrom(...FAULTS) }),
  event('setting', { settings: fc.constantFrom(...SETTINGS) }),
  accident,
);
const seed = fc.nat();
const calls = fc.noBias(fc.nat(260));
const pass = fc.oneof(
  event('sync'),
  event('flaky', { seed }),
  event('kill', { calls }),
  event('race', { seed, calls }),
  event('interrupting', { calls, accident }),
);
const rounds = fc.array(fc.tuple(fc.array(change, { maxLength: 4 }), pass), {
  minLength: 3,
  maxLength: 8,
});

class History {
  plans: ReplicaPlan[] = [DBT, DEV, DRILL];
  readonly stateRecorder: StateRecorder;

  constructor(readonly k8s: FakeCluster) {
    this.stateRecorder = new StateRecorder(k8s, () => this.plans);
  }

  get plan() {
    return { ...planOf(...this.plans), maxInFlight: 2 };
  }

  private set(key: string, settings: object): void {
    this.plans = this.plans.map((plan) => (plan.key === key ? { ...plan, ...settings } : plan));
  }

  happen({ is, of, index, seconds, faults, settings }: any): void {
    const { k8s } = this;
    const plan = [DBT, DEV, DRILL].find(({ key }) => key === of)!;
    if (is === 'time') skip(k8s, seconds);
    if (is === 'backup') newBackup(k8s);
    if (is === 'wal') newWal(k8s);
    if (is === 'fault') k8s.faults = faults;
    if (is === 'setting') this.set('dbt', settings);
    if (is === 'pin') {
      const listed = k8s.pg.archive(ARCHIVE).backups[index]?.id;
      this.set(of, { backup: index < 0 ? undefined : (listed ?? '20300101T000000') });
    }
    const doomed = is === 'deletion' && copiesOf(k8s, plan).at(-1 - index);
    if (doomed) deleteByHand(k8s, doomed);
    const lost = is === 'lost state' && storedState(k8s, plan);
    if (lost) k8s.api.delete(lost);
  }

  private sync(intercept: Interceptor) {
    return syncReplicas(sessionOn(this.k8s, intercept), this.plan);
  }

  /** Syncing ends, and nothing more is due until time passes. */
  async settle(intercept = directly): Promise<void> {
    const summaries = await this.sync(intercept);
    for (const { state, note } of summaries) assert(state !== 'unknown', note);
    const { now } = this.k8s;
    // A run finishes one attempt, so after one that it resumed, a newer one may be due.
    const isDueByItsOwnWord = summaries.some(({ nextLookAt }) => Date.parse(nextLookAt!) <= now);
    const graceIsOver = this.plans.some((plan) => this.stateRecorder.hasGraceOver(plan));
    const session = sessionOn(this.k8s.snapshot(), async (call, effect) => {
      assert(!call.writes, `asking what is due made the call ${call.name}`);
      return effect();
    });
    const clock = { ...session.clock, now: () => new Date(now) };
    if (!isDueByItsOwnWord && !graceIsOver)
      assert(
        !(await syncIsDue({ ...session, clock }, this.plan)),
        'work is due right after a sync',
      );
  }

  async run({ is, seed, calls, accident }: any): Promise<void> {
    let made = 0;
    if (is === 'sync') await this.settle();
    if (is === 'flaky') await this.settle(flaky(seeded(seed), 0.08));
    if (is === 'kill') {
      await new Promise<unknown>((resolve, reject) => {
        const never = () => new Promise<never>(() => resolve(undefined));
        this.sync(async (_call, effect) => (made++ < calls ? effect() : never())).then(
          resolve,
          reject,
        );
      });
    }
    if (is === 'interrupting') {
      await this.sync(async (_call, effect) => {
        if (made++ === calls) this.happen(accident);
        return effect();
      });
    }
    if (is === 'race') {
      // One replica each, since `race` steps processes that make one call at a time.
      const schedule = afterHeadStart(calls % 90, inBursts(seeded(seed)));
      const process = syncing(this.plans[0]!);
      this.stateRecorder.capped = false;
      for (const result of await race(this.k8s, schedule, process, process)) {
        if (result.status === 'rejected') throw result.reason;
        assert(result.value[0].state !== 'unknown', result.value[0].note);
      }
      this.stateRecorder.capped = true;
    }
  }
}

test('no history loses a write, breaks a rule, or keeps a replica from recovering', async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(rounds, async (history) => {
    const k8s = await deployed();
    const rendered = RENDERED.map((object) => k8s.api.find(object));
    const story = new History(k8s);
    for (const [changes, pass] of history) {
      for (const item of changes) story.happen(item);
      await story.run(pass);
      expect(k8s.recorder.violations).toEqual([]);
    }

    k8s.faults = {};
    story.plans = [{ ...DBT, discardSchemas: ['marts'] }, DEV, DRILL];
    await story.settle();
    skip(k8s, 6 * HOUR);
    const backup = newBackup(k8s);
    await story.settle();
    expect(await syncReplicas(sessionOn(k8s), story.plan)).toMatchObject(
      ['serving', 'serving', 'verified'].map((state) => ({ state, backup })),
    );
    expectWritable(k8s);
    expect(RENDERED.filter((object, at) => k8s.api.find(object) !== rendered[at])).toEqual([]);
    for (const kind of story.stateRecorder.seen) seen.add(kind);
  });
  await fc.assert(property, { seed: 7, numRuns: RUNS });
  expect([...seen].sort()).toEqual(['adoption', 'failure', 'refresh', 'success', 'two in flight']);
});

test('a process that stalls at any call and wakes much later harms nothing', async () => {
  const start = await stale();
  const meanwhile = fc.array(
    fc.oneof(change, accident, event('sync'), event('kill', { calls: fc.nat(90) })),
    { minLength: 2, maxLength: 6 },
  );
  const property = fc.asyncProperty(fc.noBias(fc.nat(110)), meanwhile, async (stallsAt, events) => {
    const k8s = start.snapshot();
    const story = new History(k8s);
    story.plans = [DBT];
    // What it then stores was decided before the stall, and so by the settings of that time.
    const apart = events.filter(({ is }) => is !== 'setting');
    let made = 0;
    await syncing(DBT)(
      sessionOn(k8s, async (_call, effect) => {
        if (made++ !== stallsAt) return effect();
        for (const item of [...apart, { is: 'kill', calls: 70 }]) {
          story.happen(item);
          await story.run(item);
        }
        return effect();
      }),
    );
    k8s.faults = {};
    story.plans = [DBT];
    skip(k8s, HOUR);
    await story.settle();
    skip(k8s, HOUR);
    await story.settle();
    expectWritable(k8s);
  });
  await fc.assert(property, { seed: 8, numRuns: 2 * RUNS });
});
