import type { DatabasePlan } from '../../charts/rendering';
import type { SecretRequest } from '../../constructs/generated-secret';
import { waitUntilProtected } from '../../operations/readiness';
import { type ConfigReader, provideSecrets, secretsAreDue } from '../../operations/secrets/secrets';
import type { Session } from '../../operations/session';
import { waitForWebhook, type WebhookOwner } from '../../operations/webhooks';

/** The names are Pulumi resource types, and so a public contract. */
export interface StepInputs {
  Secrets: readonly SecretRequest[];
  Webhook: { readonly owner: WebhookOwner; readonly namespace: string; readonly install?: string };
  Ready: DatabasePlan;
}

export type StepName = keyof StepInputs;

/** Runs when its input changes, or when `isDue` says so. It must be safe to repeat. */
export interface Step<Input> {
  run(session: Session, input: Input, config: ConfigReader): Promise<void>;
  /** Only reads, since previews call it. */
  isDue?(session: Session, input: Input): Promise<boolean>;
}

export const STEPS: { readonly [Name in StepName]: Step<StepInputs[Name]> } = {
  Secrets: { run: provideSecrets, isDue: secretsAreDue },
  Webhook: { run: (session, { owner, namespace }) => waitForWebhook(session, owner, namespace) },
  Ready: { run: waitUntilProtected },
};
