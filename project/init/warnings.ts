// What the user's own files and repository, which stay as they are, keep from working.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { GitRepository } from '../files/git-repository';
import { existingText } from './edits';
import { PROGRAM, pulumiProjectFile } from './project-files';

export function keptFileWarnings(folder: string): string[] {
  const needs = [
    [pulumiProjectFile(folder), PROGRAM, 'pulumi up'],
    [PROGRAM, 'keelson/pulumi', 'pulumi up'],
    ['cdk8s.yaml', 'keelson', 'cdk8s synth'],
  ] as const;
  return needs
    .filter(([file, mention]) => existingText(folder, file)?.includes(mention) === false)
    .map(
      ([file, , command]) =>
        `${file} is another program's, so "${command}" will not run Keelson here; ` +
        'move it away and run this again, or choose another folder',
    );
}

/** Common templates ignore `*.tgz`, `vendor/` or `.npmrc`, and "git add ." skips those silently. */
function ignoredWarnings(folder: string, files: readonly string[]): string[] {
  const { status, stdout } = spawnSync('git', ['-C', folder, 'check-ignore', '--stdin', '-z'], {
    input: files.join('\0'),
    encoding: 'utf8',
  });
  if (status !== 0) return [];
  const ignored = stdout.split('\0').filter(Boolean).join(', ');
  return [
    `Git ignores what a colleague or a workflow will need: ${ignored}; ` +
      'change the rule, or use "git add --force" on each that holds no secret',
  ];
}

export function gitWarnings(folder: string, files: readonly string[]): string[] {
  const { top } = new GitRepository(folder);
  if (!top) return [];
  const nested = `GitHub runs only the workflows at the top of a repository, which is ${top}`;
  return [...ignoredWarnings(folder, files), ...(top === fs.realpathSync(folder) ? [] : [nested])];
}
