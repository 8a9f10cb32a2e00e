import { KEELSON, run, type Running } from '../../support/process';
import { KUBECONFIG } from './cluster';
import type { Project } from './project';

/** Has a shell run the line of `output` that starts with this command, on the project's file. */
export function printedCommand(project: Project, output: string, command: string): Running {
  const [, rest] = new RegExp(`^ *keelson ${command} \\S+ (.*)$`, 'm').exec(output) ?? [];
  if (!rest) throw new Error(`no "keelson ${command}" was printed in:\n${output}`);
  const words = [process.execPath, KEELSON, command, project.file];
  return run('sh', ['-c', `"$@" ${rest}`, 'printed', ...words], { env: { KUBECONFIG } });
}
