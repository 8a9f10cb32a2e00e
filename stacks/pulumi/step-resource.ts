import * as pulumi from '@pulumi/pulumi';
import type { Environment } from '../../charts/schema/environment';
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
}

export class StepResource<Name extends StepName> extends pulumi.CustomResource {
  constructor(
    step: Name,
    subject: string,
    { name: environment, target: { context } }: Environment,
    input: StepInputs[Name],
    dependsOn: pulumi.Resource[],
  ) {
    const state: StepState = {
      version: 1,
      step,
      subject,
      context,
      environment,
      input: JSON.stringify(input),
    };
    super(
      `pulumi-nodejs:dynamic/keelson:${step}`,
      subject,
      { ...state, __provider: PROVIDER_SHIM },
      { dependsOn },
    );
  }
}
