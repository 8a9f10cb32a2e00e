import type * as pulumi from '@pulumi/pulumi';
import type { Children } from './children';
import type { StepInputs, StepName } from './steps';

/**
 * What Pulumi keeps in its state as the provider's code. It never changes and holds no path: the
 * real provider is loaded from whichever Keelson is installed beside the program at the time.
 */
export const PROVIDER_SHIM =
  "exports.handler = () => require('node:module')" +
  ".createRequire(process.cwd() + '/')('keelson/provider').provider;";

/** A step's inputs and outputs in Pulumi's state. */
export interface StepState {
  readonly version: 1;
  readonly step: StepName;
  readonly subject: string;
  readonly context: string;
  /** For the commands that a failure prints. A change of it runs no step. */
  readonly environment: string;
  /** JSON, so that Pulumi neither drops nor reinterprets any of it. */
  readonly input: string;
  /** An output: the UID of the object that the step last waited for. */
  readonly awaited?: string;
}

/** The inputs alone have the kubeconfig, as a secret. */
export type StepArguments = StepState & { readonly kubeconfig?: string };

export function addStep<Name extends StepName>(
  children: Children,
  step: Name,
  subject: string,
  input: StepInputs[Name],
  dependsOn: pulumi.Resource[],
): pulumi.Resource {
  const { environment, kubeconfig } = children;
  const state: StepState = {
    version: 1,
    step,
    subject,
    context: environment.target.context,
    environment: environment.name,
    input: JSON.stringify(input),
  };
  const inputs = { ...state, ...(kubeconfig && { kubeconfig }), __provider: PROVIDER_SHIM };
  const type = `pulumi-nodejs:dynamic/keelson:${step}`;
  return children.addCustom(type, subject, inputs, { dependsOn });
}
