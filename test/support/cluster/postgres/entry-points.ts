// The environment file of the simulated shop, and the two entry points that run what it asks for.
import { render } from '../../../../charts/render';
import type { DatabasePlan, Rendering } from '../../../../charts/rendering';
import { planOf } from '../../../../operations/plan';
import { abortRestore } from '../../../../operations/restore/abort';
import { converge } from '../../../../operations/restore/converge';
import {
  type Incident,
  type IncidentRequest,
  planIncident,
} from '../../../../operations/restore/incident';
import { type Journal, openJournal, parseJournal } from '../../../../operations/restore/journal';
import type { Session } from '../../../../operations/session';
import { createProvider } from '../../../../stacks/pulumi/provider';
import type { StepState } from '../../../../stacks/pulumi/step-resource';
import type { StepName } from '../../../../stacks/pulumi/steps';
import type { FakeCluster } from '../fake-cluster';

export interface File {
  readonly input: object;
  readonly rendering: Rendering;
  /** Of the database that the test is about. */
  readonly plan: DatabasePlan;
  readonly planJson: string;
  readonly incidents: Map<string, Incident>;
}

export const ORDERS = {
  namespace: 'shop',
  postgres: '17.10',
  instances: 2,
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
    stores: {
      main: {
        kind: 's3',
        bucket: 'backups',
        credentialsSecret: 's3-keys',
        readOnlySecret: 's3-reader',
      },
    },
    databases: {
      orders: { ...ORDERS, ...orders },
      ...(staging && { staging: { ...plain, namespace: 'staging', ...staging } }),
    },
  };
  const rendering = render(input);
  const plan = planOf(rendering, staging ? 'staging' : 'orders');
  return { input, rendering, plan, planJson: JSON.stringify(plan), incidents: new Map() };
}

export const restoring = (...restores: object[]): File => fileWith({ restores });

function stateOf({ plan, planJson }: File, step: StepName): StepState {
  return { version: 1, step, subject: plan.name, context: 'simulated', input: planJson };
}

/** What `pulumi up` has the dynamic provider do. */
export const pulumiStep =
  (file: File, step: StepName = 'Restore') =>
  async (session: Session): Promise<void> =>
    void (await createProvider(async () => session).create(stateOf(file, step)));

/** Whether a preview would show the Restore step as changing, with the file as last applied. */
export async function isDue(session: Session, file: File): Promise<boolean | undefined> {
  const state = stateOf(file, 'Restore');
  return (await createProvider(async () => session).diff!('id', state, state)).changes;
}

/** Rendering takes longer than a whole simulated restore, so equal questions are answered once. */
async function incidentOf(session: Session, file: File, request: IncidentRequest) {
  const { journal } = await openJournal(session.api, file.plan);
  const known = journal.restores.map(({ id, state, request, entry }) => [
    id,
    state,
    request,
    entry,
  ]);
  const now = session.clock.now();
  const key = JSON.stringify([request, known, request.entry && !request.entry.id && now]);
  const incident =
    file.incidents.get(key) ?? planIncident(file.input, file.plan, journal, request, now);
  file.incidents.set(key, incident);
  return incident;
}

/** The path of `keelson restore`, without its questions and its printing. */
export const command =
  (file: File, request: IncidentRequest = {}, proceed = false) =>
  async (session: Session) => {
    const { plan, table } = await incidentOf(session, file, request);
    return converge(session, plan, { table, proceed });
  };

export const abort = (file: File) => async (session: Session) =>
  abortRestore(session, (await incidentOf(session, file, {})).plan);

export function journalOf({ api }: FakeCluster, name = 'orders', namespace = 'shop'): Journal {
  return parseJournal(api.get('ConfigMap', `${name}-restores`, namespace));
}
