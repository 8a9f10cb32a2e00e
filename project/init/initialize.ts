import * as fs from 'node:fs';
import * as path from 'node:path';
import { listEnvironments, STACKS_FOLDER } from '../files/load-environment';
import { applyEdits, createOrKeep, type Edit, type Outcome, refusal } from './edits';
import { dependencyWarnings, packageEdits, readPackage, vendored } from './package-json';
import { PROGRAM, projectEdits, stackEdits } from './project-files';
import { type Starter, starter, type StarterRequest } from './starter';
import { gitWarnings, keptFileWarnings } from './warnings';

export interface Initialized {
  readonly folder: string;
  readonly files: readonly Outcome[];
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
      ...stackEdits(folder, name, file),
    ];
  });
}

/** A project there would have its package.json and tsconfig.json taken for environments. */
function refuseStacksFolder(folder: string): void {
  const above = path.dirname(folder);
  if (path.basename(folder) === STACKS_FOLDER && fs.existsSync(path.join(above, PROGRAM))) {
    throw refusal(`${folder} holds the environments of ${above}; run this there`);
  }
}

/** Makes `folder` a working repository. It replaces nothing, so it is safe to repeat. */
export function initialize(folder: string, request: StarterRequest): Initialized {
  refuseStacksFolder(folder);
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
    files: edits.map(({ content, before, ...edit }) => edit),
    environment: written ? { ...first, file } : undefined,
    warnings: [
      ...(shaped && !written ? [unused] : []),
      ...keptFileWarnings(folder),
      ...dependencyWarnings(folder, user),
      ...gitWarnings(folder, [...edits.map((edit) => edit.file), ...vendored(folder, user)]),
    ],
  };
}
