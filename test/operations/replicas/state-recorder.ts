// Sees every write of a replica's state, and notes each rule of the refresh logic that it breaks.
import type { ReplicaPlan } from '../../../charts/plans/replica-plan';
import { settingsOf } from '../../../operations/replicas/copies';
import { parseState, type ReplicaState } from '../../../operations/replicas/state';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { copiesOf, stateOf } from './support';

const MOST_IN_FLIGHT = 2;

export class StateRecorder {
  /** What the history came to, so that a test can tell that its rules were put to use. */
  readonly seen = new Set<string>();
  /** The cap holds among processes that know of all replicas. */
  capped = true;
  private readonly reported = new Set<string>();

  constructor(
    private readonly k8s: FakeCluster,
    private readonly plans: () => ReplicaPlan[],
  ) {
    const { api } = k8s;
    for (const verb of ['create', 'patch'] as const) {
      const write = api[verb].bind(api);
      api[verb] = (object, more) => {
        const { name } = object.metadata;
        const plan = plans().find((item) => name === `${item.name}-replica-state`);
        const before = plan && stateOf(k8s, plan);
        const live = write(object, more);
        if (plan && before) this.check(plan, before, parseState(live));
        return live;
      };
    }
  }

  hasGraceOver(plan: ReplicaPlan): boolean {
    return stateOf(this.k8s, plan).previous.some(
      ({ cluster, removeAt }) => this.exists(cluster) && Date.parse(removeAt) <= this.k8s.now,
    );
  }

  private exists(cluster = ''): boolean {
    return this.k8s.pg.cluster(cluster, 'replicas') !== undefined;
  }

  private require(holds: unknown, rule: string): void {
    if (!holds) this.k8s.recorder.violate(rule);
  }

  private check(plan: ReplicaPlan, before: ReplicaState, after: ReplicaState): void {
    const known = before.reports.map(({ report }) => report.run_id);
    const added = after.reports
      .map(({ report }) => report)
      .filter(({ run_id }) => !known.includes(run_id));
    for (const { run_id, outcome, observed_at } of added) {
      this.seen.add(outcome);
      this.require(!this.reported.has(run_id), 'an attempt has two reports');
      this.reported.add(run_id);
      const wait = (Date.parse(after.retryAt ?? '') - Date.parse(observed_at)) / 1000;
      if (outcome === 'failure')
        this.require(wait >= 120 && wait <= 3600, 'a backoff is out of bounds');
    }
    const [was, is] = [before.candidate?.runId, after.candidate?.runId];
    const reports = after.reports.filter(({ report }) => report.run_id === was).length;
    if (was)
      this.require(reports === (was === is ? 0 : 1), 'an attempt has not exactly one report');
    if (after.active?.cluster !== before.active?.cluster && !was) this.seen.add('adoption');
    if (is && is !== was) this.checkStart(plan, before, after);
    this.require(copiesOf(this.k8s, plan).length <= 4, 'copies pile up');
  }

  private checkStart(plan: ReplicaPlan, before: ReplicaState, { candidate }: ReplicaState): void {
    const { now } = this.k8s;
    const { active, retryAt, proved } = before;
    this.require(!retryAt || Date.parse(retryAt) <= now, 'an attempt began during the backoff');
    const owesOlder = (before.sinceOlder ?? 0) >= 3 || before.failedOlder !== undefined;
    this.require(!candidate!.isOlder || owesOlder, 'an older backup was drilled out of turn');
    this.require(
      !plan.ephemeral ||
        candidate!.isOlder ||
        !proved.includes(`${candidate!.archive}/${candidate!.backup}`),
      'a proved backup was repeated',
    );
    if (active && this.exists(active.cluster) && active.settings === settingsOf(plan)) {
      this.seen.add('refresh');
      const age = (now - Date.parse(active.since)) / 1000;
      this.require(age >= plan.minimumLifetime, 'a copy was refreshed within its minimum lifetime');
    }
    const inFlight = this.plans()
      .map((item) => stateOf(this.k8s, item).candidate)
      .filter((item) => item && (!item.deadline || now <= Date.parse(item.deadline)))
      .filter((item) => item!.runId === candidate!.runId || this.exists(item!.cluster)).length;
    if (inFlight === MOST_IN_FLIGHT) this.seen.add('two in flight');
    if (this.capped) this.require(inFlight <= MOST_IN_FLIGHT, 'too many restores are in flight');
  }
}
