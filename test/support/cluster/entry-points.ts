// What Pulumi and the command line do with a plan, whatever its engine.
import { engineOf } from '../../../operations/engines/engine-of';
import { openJournal } from '../../../operations/journal/journal';
import {
  type CommandLineRestore,
  planCommandLineRestore,
} from '../../../operations/restore-common/command-line-restore';
import type { RestoreRequest } from '../../../operations/restore-common/flags';
import type { Plan } from '../../../operations/session/plan';
import type { Session } from '../../../operations/session/session';
import { createProvider } from '../../../stacks/pulumi/provider';
import type { StepName } from '../../../stacks/pulumi/steps';

/** An environment file, and the plan of the database or etcd cluster that the test is about. */
export interface PlannedFile<P extends Plan> {
  readonly input: object;
  readonly plan: P;
  readonly planJson: string;
  readonly planned: Map<string, CommandLineRestore<P>>;
}

export function plannedFile<P extends Plan>(input: object, plan: P): PlannedFile<P> {
  return { input, plan, planJson: JSON.stringify(plan), planned: new Map() };
}

const stateOf = (step: StepName, subject: string, input: string) =>
  ({ version: 1, step, subject, context: 'simulated', input }) as const;

/** What `pulumi up` has the dynamic provider do. */
export async function runStep(
  session: Session,
  ...step: Parameters<typeof stateOf>
): Promise<void> {
  await createProvider(async () => session).create(stateOf(...step));
}

/** Whether a preview would show the step as changing, with the file as last applied. */
export async function previewStep(session: Session, ...step: Parameters<typeof stateOf>) {
  const state = stateOf(...step);
  return (await createProvider(async () => session).diff!('id', state, state)).changes;
}

/** Rendering takes longer than a whole simulated restore, so equal questions are answered once. */
export async function planCommand<P extends Plan>(
  session: Session,
  file: PlannedFile<P>,
  request: RestoreRequest,
) {
  const { journal } = await openJournal(session.api, file.plan);
  const known = journal.restores.map(({ id, state, request, entry }) => [
    id,
    state,
    request,
    entry,
  ]);
  const now = session.clock.now();
  const key = JSON.stringify([request, known, request.entry && !request.entry.id && now]);
  const planned =
    file.planned.get(key) ??
    planCommandLineRestore(engineOf(file.plan), file.input, file.plan, journal, request, now);
  file.planned.set(key, planned);
  return planned;
}

/** The path of `keelson restore`, without its questions and its printing. */
export const command =
  (file: PlannedFile<Plan>, request: RestoreRequest = {}, proceed = false) =>
  async (session: Session) => {
    const { plan, table } = await planCommand(session, file, request);
    return engineOf(plan).converge(session, plan, { table, proceed });
  };

export const abort = (file: PlannedFile<Plan>) => async (session: Session) =>
  engineOf(file.plan).abort(session, (await planCommand(session, file, {})).plan);
