import * as fs from 'node:fs';
import * as path from 'node:path';
import { CONTEXT } from '../../test/e2e/support/cluster';
import { Project } from '../../test/e2e/support/project';
import { Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { Figure } from '../figure';
import { type Contender, sideBySide } from '../local/side-by-side';

interface StoredResource {
  readonly urn: string;
  readonly type: string;
  readonly inputs: object;
}

async function registeredObjects(project: Project): Promise<object[]> {
  const { stdout } = await succeeding(project.pulumi('stack', 'export'));
  const { deployment } = JSON.parse(stdout) as { deployment: { resources: StoredResource[] } };
  return deployment.resources
    .filter(({ type }) => type.startsWith('kubernetes:'))
    .map(({ urn, type, inputs }) => ({ type, name: urn.split('::').at(-1), inputs }));
}

/** A stack with the same project settings, `refresh: always` among them, and another program. */
async function startBare(bare: Project, objects: object[]): Promise<void> {
  await bare.initStack();
  const inFolder = (file: string): string => path.join(bare.folder, file);
  fs.copyFileSync(path.join(__dirname, 'bare-program.js'), inFolder('pulumi-program.js'));
  fs.writeFileSync(inFolder('objects.json'), JSON.stringify({ context: CONTEXT, objects }));
  await bare.up();
}

function upOf(what: string, { folder, pulumiVariables }: Project): Contender {
  const command = ['pulumi', 'up', '--yes', '--non-interactive', '--expect-no-changes'] as const;
  return { what, command, cwd: folder, env: pulumiVariables };
}

export async function idleUp(): Promise<Figure[]> {
  const shop = new Shop('bench-idle');
  const bare = new Project('bare', shop.environment);
  try {
    await shop.start();
    const objects = await registeredObjects(shop.project);
    await startBare(bare, objects);
    const ours = upOf('pulumi up with nothing to do', shop.project);
    const peer = upOf(`a bare program with those ${objects.length} objects`, bare);
    return [{ ...sideBySide(ours, peer, 3), atMost: 1.3 }];
  } finally {
    bare.remove();
    await shop.remove();
  }
}
