// The environment file of the simulated shop, and the two entry points that run what it asks for.
import { render } from '../../../../charts/environment/render';
import type { DatabasePlan, Rendering } from '../../../../charts/plans/rendering';
import { type Journal, parseJournal } from '../../../../operations/journal/journal';
import { planOf } from '../../../../operations/session/plan';
import type { Session } from '../../../../operations/session/session';
import type { StepName } from '../../../../stacks/pulumi/steps';
import { SMALL } from '../../small-environment';
import { plannedFile, type PlannedFile, previewStep, runStep } from '../entry-points';
import type { FakeCluster } from '../fake-cluster';

export interface File extends PlannedFile<DatabasePlan> {
  readonly rendering: Rendering;
}

export const ORDERS = {
  namespace: 'shop',
  postgres: '17.10',
  instances: 2,
  synchronous: { number: 1, dataDurability: 'preferred' },
  storage: '20Gi',
  backup: { store: 'main' },
  roles: { reader: { login: true } },
  databases: { audit: {} },
  poolers: { rw: {} },
};

/** With `staging`, the file has that database too, and it is the one that is meant. */
export function fileWith(orders: object = {}, staging?: object): File {
  const { poolers: _poolers, databases: _databases, ...plain } = ORDERS;
  const input = {
    name: 'prod',
    target: { kind: 'kubernetes', context: 'simulated' },
    stores: SMALL.stores,
    databases: {
      orders: { ...ORDERS, ...orders },
      ...(staging && { staging: { ...plain, namespace: 'staging', ...staging } }),
    },
  };
  const rendering = render(input);
  const plan = planOf(rendering, staging ? 'staging' : 'orders');
  return { ...plannedFile(input, plan), rendering };
}

export const restoring = (...restores: object[]): File => fileWith({ restores });

export const pulumiStep =
  ({ plan, planJson }: File, step: StepName = 'Restore') =>
  (session: Session) =>
    runStep(session, step, plan.name, planJson);

export const isDue = (session: Session, { plan, planJson }: File) =>
  previewStep(session, 'Restore', plan.name, planJson);

export { abort, command } from '../entry-points';

export function journalOf({ api }: FakeCluster, name = 'orders', namespace = 'shop'): Journal {
  return parseJournal(api.get('ConfigMap', `${name}-restores`, namespace));
}
