import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { UserError } from '../../core/problem';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
// Each of these would write into .git, or run the user's programs, when an index is written.
const QUIET_INDEX = ['splitIndex=false', 'fsmonitor=false', `hooksPath=${os.devNull}`];

function run(folder: string, args: string[], env = {}): { out?: string; fault: string } {
  const { status, stdout, stderr, error } = spawnSync('git', ['-C', folder, ...args], {
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });
  const fault = error ? `git cannot be run: ${error.message}` : stderr.trim();
  return { out: status === 0 ? stdout.trimEnd() : undefined, fault };
}

/** Calls `use` with a folder that is removed however the process ends, short of SIGKILL. */
async function withTemporaryFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'keelson-diff-')));
  const remove = (): void => fs.rmSync(folder, { recursive: true, force: true });
  const interrupted = (signal: NodeJS.Signals): void => {
    remove();
    process.kill(process.pid, signal);
  };
  process.once('exit', remove);
  for (const signal of SIGNALS) process.once(signal, interrupted);
  try {
    return await use(folder);
  } finally {
    remove();
    // A signal that came while Git ran is handled only now.
    await new Promise((resolve) => setImmediate(resolve));
    process.off('exit', remove);
    for (const signal of SIGNALS) process.off(signal, interrupted);
  }
}

/** Reads commits, and changes nothing in the repository or its working tree. */
export class GitRepository {
  /** Absent outside a repository. */
  readonly top?: string;
  private readonly fault: string;

  constructor(folder: string) {
    const { out, fault } = run(folder, ['rev-parse', '--show-toplevel']);
    this.top = out && path.resolve(out);
    this.fault = fault;
  }

  private ask(...args: string[]): string | undefined {
    return this.top && run(this.top, args).out;
  }

  commit(ref: string): string | undefined {
    const id = this.ask('rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`);
    return id && /^\w+$/.test(id) ? id : undefined;
  }

  mergeBase(one: string, other: string): string | undefined {
    return this.ask('merge-base', one, other);
  }

  /** What to tell someone whose ref, or merge base, is not here. */
  whyMissing(ref?: string): string | undefined {
    if (!this.top) return `Git says: ${this.fault}`;
    if (ref && this.commit(`origin/${ref}`)) return `did you mean "origin/${ref}"?`;
    if (this.ask('rev-parse', '--is-shallow-repository') !== 'true') return undefined;
    return (
      'this clone is shallow, so run "git fetch --unshallow" and fetch the branch ' +
      '(in GitHub Actions, check out with "fetch-depth: 0")'
    );
  }

  /** The states that `folder` had before the one in `commit`, the newest first. */
  earlierStates(commit: string, folder: string, most: number): string[] {
    const limits = ['--first-parent', '--skip=1', `--max-count=${most}`];
    const list = this.ask('rev-list', ...limits, commit, '--', `:(literal)${folder}`);
    return list ? list.split('\n') : [];
  }

  /**
   * Copies the whole commit, since a file may import from anywhere in it. `use` gets the
   * copy's counterpart of the folder `project`.
   */
  withCopy<T>(commit: string, project: string, use: (copy: string) => Promise<T>): Promise<T> {
    const { top = project } = this;
    return withTemporaryFolder(async (folder) => {
      const copyOf = (place: string): string =>
        path.join(folder, 'commit', path.relative(top, place));
      // An index of our own, since `git archive` leaves out what is marked export-ignore.
      const env = { GIT_INDEX_FILE: path.join(folder, 'index'), GIT_LFS_SKIP_SMUDGE: '1' };
      const settings = QUIET_INDEX.flatMap((setting) => ['-c', `core.${setting}`]);
      for (const step of [
        ['read-tree', '--no-sparse-checkout', commit],
        ['checkout-index', '--all', `--prefix=${copyOf(top)}/`],
      ]) {
        const { out, fault } = run(top, [...settings, ...step], env);
        if (out === undefined) throw new UserError(`cannot read the commit ${commit}: ${fault}`);
      }
      fs.mkdirSync(copyOf(project), { recursive: true });
      for (let place = project; place !== path.dirname(place); place = path.dirname(place)) {
        linkPackages(place, place.length < top.length ? folder : copyOf(place));
      }
      return use(copyOf(project));
    });
  }
}

function linkPackages(from: string, to: string): void {
  const [packages, link] = [path.join(from, 'node_modules'), path.join(to, 'node_modules')];
  if (fs.existsSync(packages) && !fs.lstatSync(link, { throwIfNoEntry: false })) {
    fs.symlinkSync(packages, link, 'junction');
  }
}
