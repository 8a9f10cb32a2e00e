import * as fs from 'node:fs';
import * as path from 'node:path';
import { GitRepository } from '../files/git-repository';
import { listEnvironments, STACKS_FOLDER } from '../files/load-environment';
import { applyEdits, createOrKeep, type Edit, existingText } from './edits';
import { dependencyWarnings, packageEdits, readPackage } from './package-json';
import { PROGRAM, projectEdits, stackSettings } from './project-files';
import { type Starter, starter, type StarterRequest } from './starter';

export interface Initialized {
  readonly folder: string;
  readonly files: readonly Omit<Edit, 'content'>[];
  /** If this run added one. */
  readonly environment?: Starter & { readonly file: string };
  readonly warnings: readonly string[];
}

const fileOf = (name: string): string => `${STACKS_FOLDER}/${name}.ts`;

/** A run that names no environment adds none beside those that are there. */
function environmentEdits(folder: string, first: Starter, named: boolean): Edit[] {
  const fresh = createOrKeep(folder, fileOf(first.name), first.text);
  const known = listEnvironments(folder);
  const names = named || known.size === 0 ? [first.name] : [...known.keys()];
  return names.flatMap((name) => {
    const place = known.get(name);
    const file = place ? `${STACKS_FOLDER}/${path.basename(place)}` : fresh.file;
    return [
      file === fresh.file ? fresh : { file, action: 'kept' },
      createOrKeep(folder, `Pulumi.${name}.yaml`, stackSettings(file)),
    ];
  });
}

/** What the user's own files, which stay as they are, keep from working. */
function keptFileWarnings(folder: string): string[] {
  const needs = [
    ['Pulumi.yaml', PROGRAM, 'pulumi up'],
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

function workflowWarnings(folder: string): string[] {
  const { top } = new GitRepository(folder);
  if (!top || top === fs.realpathSync(folder)) return [];
  return [`GitHub runs only the workflows at the top of a repository, which is ${top}`];
}

/** Makes `folder` a working repository. It replaces nothing, so it is safe to repeat. */
export function initialize(folder: string, request: StarterRequest): Initialized {
  const first = starter(request);
  const user = readPackage(folder);
  const edits = [
    ...environmentEdits(folder, first, request.name !== undefined),
    ...projectEdits(folder, user.fields.type),
    ...packageEdits(folder, user),
  ];
  applyEdits(folder, edits);

  const file = fileOf(first.name);
  const outcome = edits.find((edit) => edit.file === file)?.action;
  const written = outcome === 'created' || outcome === 'unchanged';
  const shaped = [request.target, request.context, request.store].some(Boolean);
  const unused = '--target, --context and --store shape only a new environment; give a new --name';
  return {
    folder,
    files: edits.map(({ content, ...edit }) => edit),
    environment: written ? { ...first, file } : undefined,
    warnings: [
      ...(shaped && !written ? [unused] : []),
      ...keptFileWarnings(folder),
      ...dependencyWarnings(folder, user),
      ...workflowWarnings(folder),
    ],
  };
}
