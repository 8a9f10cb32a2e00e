import * as pulumi from '@pulumi/pulumi';
import { MockMonitor } from '@pulumi/pulumi/runtime/mocks';
import { setImmediate } from 'node:timers/promises';
import { renderWithWorklist } from '../../charts/environment/worklist-rendering';
import { onlyForFlux } from '../../charts/gitops/variable-uses';
import { fieldsAt } from '../../core/path';
import { formatProblem, UserError } from '../../core/problem';
import { generatedFile, saveGenerated } from '../../project/files/generated-environment';
import type { LoadedEnvironment } from '../../project/files/load-environment';
import { bundleReader, upstreamSource } from '../../project/files/upstream-files';
import { readWorklist, worklistFiles } from '../../project/files/worklist-files';
import { Children } from './children';
import { awaited, type EnvironmentSettings, resolveInputs } from './inputs';
import { checkLive, withoutCluster } from './live-checks';
import { type DatabaseOutputs, outputsOf } from './outputs';
import { registerUnits } from './register-units';

/** What to deploy, and how to reach the Kubernetes cluster. */
export interface EnvironmentArgs<
  Stores extends string = string,
  Databases extends string = string,
> {
  /** What an environment file would export. Some values, such as a bucket, may be Outputs. */
  readonly settings: EnvironmentSettings<Stores, Databases>;
  /** The text of a kubeconfig that has `target.context`. @default the one that kubectl would use */
  readonly kubeconfig?: pulumi.Input<string>;
}

/** Ends the run with the user's error, shown once and as it is. */
export async function endRun(error: unknown): Promise<never> {
  if (!(error instanceof UserError)) throw error;
  // With its frames, Node 20 takes up to a minute to print an error from inside the SDK.
  const shown = Object.assign(new pulumi.RunError(error.message), { stack: error.message });
  // Pulumi must see it before an Output does, which would put "error serializing" in front.
  void Promise.reject(shown);
  await setImmediate();
  throw shown;
}

/** One environment: its operators, stores, databases and applications, and the restores that are due. */
export class Environment<Stores extends string = string, Databases extends string = string>
  extends pulumi.ComponentResource
{
  /** How to connect to each database. A resource that uses one waits until that database is ready. */
  readonly databases: Readonly<Record<Databases, pulumi.Output<DatabaseOutputs>>>;
  /** Set if a file under `stacks/` is the whole stack. */
  protected readonly fromFile?: LoadedEnvironment;
  private readonly deployed: Promise<Map<string, pulumi.Output<DatabaseOutputs>>>;

  constructor(
    name: string,
    args: EnvironmentArgs<Stores, Databases>,
    opts: pulumi.ComponentResourceOptions = {},
  ) {
    // Arguments would be stored in the state, so none are passed on.
    super('keelson:index:Environment', name, {}, opts);
    this.deployed = this.deploy(name, args, opts).catch(endRun);
    const outputs = Object.keys(fieldsAt(args.settings, ['databases'])).map((key) => [
      key,
      pulumi.output(this.deployed.then((all) => all.get(key))),
    ]);
    this.databases = Object.fromEntries(outputs) as typeof this.databases;
    this.registerOutputs({ databases: this.databases });
  }

  /** What `dependsOn: [environment]` awaits. It starts inside `super()`, before any field is set. */
  protected override async initialize(): Promise<void> {
    await Promise.resolve();
    await this.deployed;
  }

  private async deploy(
    name: string,
    args: EnvironmentArgs<Stores, Databases>,
    opts: pulumi.ComponentResourceOptions,
  ): Promise<Map<string, pulumi.Output<DatabaseOutputs>>> {
    // The URN comes once all of `dependsOn` is done, which the cluster must show before it is read.
    await awaited(this.urn);
    const source = `the Environment "${name}"`;
    const { settings, ...inputs } = await resolveInputs(args.settings, source);
    const kubeconfig = args.kubeconfig === undefined ? undefined : pulumi.secret(args.kubeconfig);
    const text = kubeconfig && (await awaited(kubeconfig));
    const unknown = [...inputs.unknown, ...(kubeconfig && !text ? ['kubeconfig'] : [])];

    const loaded = this.fromFile ?? load(settings, source);
    const { rendering } = loaded;
    const { environment } = rendering;
    const variables = onlyForFlux(rendering);
    if (variables.length > 0) throw new UserError(variables.map(formatProblem).join('\n'));
    await this.warn(rendering.warnings.map(formatProblem));

    // A program's unit tests must reach no cluster, download nothing and write no file.
    const isMocked = pulumi.runtime.getMonitor() instanceof MockMonitor;
    if (!isMocked && !this.fromFile && inputs.unknown.length === 0)
      await this.warn(saveGenerated(process.cwd(), environment.name, pulumi.getStack(), settings));
    const readBundle = isMocked ? async () => [] : bundleReader(upstreamSource(loaded));
    const hasDependencies = inputs.resources.length > 0 || opts.dependsOn !== undefined;
    const found = isMocked
      ? withoutCluster(rendering)
      : await checkLive(rendering, {
          readBundle,
          kubeconfig: text?.value,
          unknown,
          hasDependencies,
        });
    await this.warn(found.notices);

    const isWholeStack = this.fromFile !== undefined;
    const children = new Children({ parent: this, environment, inputs, kubeconfig, isWholeStack });
    const proofs = await registerUnits(children, rendering, readBundle, found);
    return new Map(
      rendering.databases.map((plan) => {
        // A URN, unlike an id, is known in a preview, and it too comes only once the step has run.
        const ready = pulumi.all(proofs.get(plan.name)?.map(({ urn }) => urn) ?? []);
        return [plan.name, ready.apply(() => outputsOf(rendering, plan))];
      }),
    );
  }

  private async warn(messages: readonly string[]): Promise<void> {
    for (const message of messages) await pulumi.log.warn(message, this);
  }
}

/** Paths in the settings are relative to `stacks/`, as they are for the commands. */
function load(input: unknown, source: string): LoadedEnvironment {
  const file = generatedFile(process.cwd(), 'environment');
  const files = worklistFiles(file, input);
  const rendering = renderWithWorklist(input, source, files && readWorklist(files));
  return { file, input, rendering };
}
