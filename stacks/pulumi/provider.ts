// Loaded by the shim in Pulumi's state as `keelson/provider`, so that path and name must stay.
import type * as pulumi from '@pulumi/pulumi';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { CERT_MANAGER_NAMESPACE } from '../../constructs/operators/cert-manager';
import { UserError } from '../../core/problem';
import { openSession } from '../../operations/connect/open-session';
import {
  explaining,
  explainingDeployment,
  explainingOperator,
} from '../../operations/doctor/explain';
import { retrying } from '../../operations/runtime/wait';
import type { ConfigReader } from '../../operations/secrets/findings';
import type { Plan } from '../../operations/session/plan';
import type { Session } from '../../operations/session/session';
import type { StepArguments, StepState } from './step-resource';
import { type Step, type StepInputs, type StepName, STEPS } from './steps';

type SessionOpener = (
  context: string,
  progress: Session['progress'],
  kubeconfig?: string,
) => Promise<Session>;

/**
 * The steps whose input is a plan. A restore hears the doctor but keeps its own time limit, since
 * giving up could throw away hours of recovery.
 */
const WHEN_STUCK: Partial<Record<StepName, 'fail' | 'tell'>> = {
  Ready: 'fail',
  EtcdReady: 'fail',
  Backup: 'tell',
  Restore: 'tell',
  EtcdRestore: 'tell',
};

function explained(
  { step, subject, environment }: StepState,
  session: Session,
  input: unknown,
  act: (session: Session) => Promise<void>,
): Promise<void> {
  const whenStuck = WHEN_STUCK[step];
  if (whenStuck) return explaining(session, input as Plan, whenStuck, act);
  if (step === 'Available')
    return explainingDeployment(session, input as StepInputs['Available'], act);
  const webhook = step === 'Webhook' ? (input as StepInputs['Webhook']) : undefined;
  if (webhook?.owner === 'operator') {
    const operator = { environment, path: 'operator', namespace: webhook.namespace };
    return explainingOperator(session, operator, act(session));
  }
  // The only Secrets that the plugin waits for are cert-manager's.
  if (webhook?.owner === 'cert-manager' || (step === 'Secrets' && subject === UNIT_NAMES.plugin)) {
    const certManager = { environment, path: 'certManager', namespace: CERT_MANAGER_NAMESPACE };
    return explainingOperator(session, certManager, act(session));
  }
  return act(session);
}

async function awaitedUid(
  step: Step<unknown>,
  session: Session,
  input: unknown,
): Promise<string | undefined> {
  const object = step.awaits?.(input);
  if (!object) return undefined;
  return (await retrying(session, () => session.api.get(object)))?.metadata.uid ?? 'absent';
}

export function createProvider(
  open: SessionOpener,
): pulumi.dynamic.ResourceProvider<StepArguments, StepState> {
  let config: ConfigReader = () => undefined;

  async function withStep<T>(
    { step, subject, context, input, kubeconfig }: StepArguments,
    use: (step: Step<unknown>, session: Session, input: unknown) => Promise<T>,
  ): Promise<T> {
    try {
      // This process has no link to the engine, but its standard output is shown as it comes.
      const session = await open(context, (line) => console.log(`${subject}: ${line}`), kubeconfig);
      return await use(STEPS[step] as Step<unknown>, session, JSON.parse(input));
    } catch (error) {
      // Pulumi prints the stack wherever there is one.
      if (error instanceof UserError) error.stack = error.message;
      throw error;
    }
  }

  async function run(news: StepArguments): Promise<{ outs: StepState }> {
    const awaited = await withStep(news, async (step, session, input) => {
      await explained(news, session, input, (on) => step.run(on, input, config));
      return awaitedUid(step, session, input);
    });
    const { kubeconfig, ...outs } = news;
    return { outs: { ...outs, ...(awaited && { awaited }) } };
  }

  return {
    configure: async (request) => void (config = (key) => request.config.get(key)),
    async diff(_id, olds, news) {
      if (olds.input !== news.input || olds.context !== news.context) return { changes: true };
      if (!STEPS[news.step].isDue && !STEPS[news.step].awaits) return { changes: false };
      try {
        return {
          changes: await withStep(
            news,
            async (step, session, input) =>
              (await awaitedUid(step, session, input)) !== olds.awaited ||
              ((await step.isDue?.(session, input, config)) ?? false),
          ),
        };
      } catch (error) {
        // A refresh asks this with the old inputs, which a restore by command has outdated. If the
        // refusal holds for the new ones too, running the step reports it.
        if (error instanceof UserError) return { changes: true };
        throw error;
      }
    },
    create: async (news) => ({ id: news.subject, ...(await run(news)) }),
    update: (_id, _olds, news) => run(news),
    // No `delete` and no `read`: forgetting or refreshing a step must never touch data.
  };
}

export const provider = createProvider(openSession);
