import * as fs from 'node:fs';
import * as path from 'node:path';
import k3d from '../../stacks/k3d';
import { CONTEXT } from '../../test/e2e/support/cluster';
import { PLATFORM, Project } from '../../test/e2e/support/project';
import { deletePods, Shop } from '../../test/e2e/support/shop';
import { succeeding } from '../../test/support/process';
import type { Figure } from '../figure';
import { type Contender, sideBySide } from '../local/side-by-side';

const EXAMPLE = { ...k3d, ...PLATFORM };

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

async function besideBare(what: string, project: Project): Promise<Figure> {
  const bare = new Project('bare', EXAMPLE);
  try {
    const objects = await registeredObjects(project);
    await startBare(bare, objects);
    const ours = upOf(`idle pulumi up: ${what}`, project);
    const peer = upOf(`a bare program, same ${objects.length} objects`, bare);
    return { ...sideBySide(ours, peer, 3), atMost: 1.35 };
  } finally {
    bare.remove();
  }
}

/** It installs the operator, so it needs a cluster that has none. */
async function ofExample(): Promise<Figure> {
  const project = new Project('k3d', EXAMPLE);
  try {
    await project.initStack();
    await project.up();
    return await besideBare('stacks/k3d.ts', project);
  } finally {
    project.remove();
    for (const namespace of ['shop', 'keelson-store']) await deletePods(namespace);
  }
}

async function ofOneDatabase(): Promise<Figure> {
  const shop = new Shop('bench-idle');
  try {
    await shop.start();
    return await besideBare('one database, no operator', shop.project);
  } finally {
    await shop.remove();
  }
}

export async function idleUp(): Promise<Figure[]> {
  return [await ofExample(), await ofOneDatabase()];
}
