import { execFileSync } from 'node:child_process';
import { writeFiles } from './folders';
import { SMALL } from './small-environment';

const SETTINGS = ['user.name=Test', 'user.email=test@example.org', 'commit.gpgSign=false'];
const { orders } = SMALL.databases;

export const WITH_USERS = { databases: { orders, users: orders } };
export const environment = (changes: object = {}) => JSON.stringify({ ...SMALL, ...changes });

/** Makes `top` a Git repository, with one commit on `main`. */
export function repository(top: string, files: Record<string, string>) {
  const git = (...args: string[]) =>
    execFileSync('git', ['-C', top, ...SETTINGS.flatMap((item) => ['-c', item]), ...args], {
      encoding: 'utf8',
      stdio: 'pipe',
    });
  const commit = (more: Record<string, string> = {}) => {
    writeFiles(top, more);
    git('add', '--all');
    git('commit', '--message', 'Change');
  };
  git('init', '--initial-branch', 'main');
  commit(files);
  return { top, git, commit };
}
