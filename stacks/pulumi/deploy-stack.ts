import * as pulumi from '@pulumi/pulumi';
import { type LoadedEnvironment, loadEnvironment } from '../../project/files/load-environment';
import { endRun, Environment } from './environment';
import type { EnvironmentSettings } from './inputs';

class FileEnvironment extends Environment {
  constructor(protected override readonly fromFile: LoadedEnvironment) {
    super(fromFile.rendering.environment.name, { settings: fromFile.input as EnvironmentSettings });
  }
}

/** The whole program: deploys `stacks/<stack>`, or the file that `keelson:environment` names. */
export async function deployStack(): Promise<Pick<Environment, 'databases'>> {
  const name = new pulumi.Config('keelson').get('environment') ?? pulumi.getStack();
  const loaded = await loadEnvironment(name, process.cwd()).catch(endRun);
  return { databases: new FileEnvironment(loaded).databases };
}
