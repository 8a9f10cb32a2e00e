import assert from 'node:assert/strict';
import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, kubectl, tryKubectl } from './cluster';
import type { Project } from './project';

/** A project's rendered tree, applied with kubectl and no Pulumi. */
export class Tree {
  constructor(private readonly project: Project) {}

  async render(): Promise<void> {
    await succeeding(this.project.keelson('synth', ['--out', this.project.folder]));
  }

  async apply(...units: string[]): Promise<void> {
    for (const unit of units) await kubectl(this.applying(unit));
  }

  /** What admission says to a real apply. It takes up a new policy a moment after storing it. */
  async refusal(unit: string): Promise<string> {
    const attempt = async (...flags: string[]) =>
      (await tryKubectl([...this.applying(unit), ...flags])).stderr;
    await eventually('it is refused', async () =>
      (await attempt('--dry-run=server')).includes('.backups'),
    );
    return attempt();
  }

  /** Runs the command that a message prints, on the file of the environment that it names. */
  follow(message: string, ...flags: string[]) {
    const [, printed = ''] = /[Rr]un "keelson ([^"]+)"/.exec(message) ?? [];
    const [command = '', environment, ...args] = printed.split(' ');
    assert.equal(environment, this.project.stack);
    return this.project.keelson(command, [...args, ...flags]);
  }

  private applying(unit: string): string[] {
    const { folder, stack } = this.project;
    return ['apply', '--server-side', '-k', path.join(folder, stack, unit)];
  }
}

/** The entry that a message says to append. */
export function entryIn(message: string): any {
  const [, source = ''] = /\.restores:\n\s*(\{.*\}),/.exec(message) ?? [];
  return JSON.parse(source.replace(/(\w+): /g, '"$1": ').replaceAll("'", '"'));
}
