import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../core/problem';
import { asTypeScript } from '../core/typescript-source';
import { openSession } from '../operations/connect/open-session';
import { importEnvironment } from '../operations/postgres/adopt/import';
import { readManifests } from '../operations/postgres/adopt/manifests';
import { readLive, type Source } from '../operations/postgres/adopt/source';
import { progress } from './output';

interface ImportOptions {
  readonly context?: string;
  readonly from?: string;
  readonly namespace?: readonly string[];
  readonly cluster?: readonly string[];
  readonly name?: string;
  readonly out?: string;
  readonly target: string;
  readonly draft?: boolean;
}

const NO_CONTEXT = 'set-your-context';

async function read({ from, context, namespace = [] }: ImportOptions): Promise<Source> {
  if (from !== undefined) return readManifests(from);
  if (context) return readLive((await openSession(context, progress)).api, namespace);
  throw new UserError('give --context to read a cluster, or --from to read manifests');
}

function write(file: string, text: string): void {
  try {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    throw new UserError(`--out: ${file} cannot be written: ${(error as Error).message}`);
  }
}

export async function importClusters(options: ImportOptions): Promise<void> {
  const { out, context } = options;
  if (out !== undefined && !/\.(ts|json)$/.test(out))
    throw new UserError(`--out: ${out} has an unsupported extension; use .ts or .json`);
  if (out && fs.existsSync(out))
    throw new UserError(`--out: ${out} exists, and is never overwritten; name a new file`);

  const { environment, problems, warnings, restarts } = importEnvironment(await read(options), {
    name: options.name ?? (out ? path.parse(out).name : 'imported'),
    target: { kind: options.target, context: context ?? NO_CONTEXT },
    namespaces: options.namespace,
    clusters: options.cluster,
    draft: options.draft,
  });
  const text = out?.endsWith('.json')
    ? `${JSON.stringify(environment, null, 2)}\n`
    : asTypeScript(environment);
  if (out) write(out, text);
  else process.stdout.write(text);

  for (const warning of warnings) progress(`warning: ${warning}`);
  if (problems.length > 0)
    progress(
      [`Correct these in ${out ?? 'the file'}, or Keelson refuses it:`, ...problems].join('\n  '),
    );
  const steps = [
    `Read ${out ?? 'the file'}${context ? '' : ', and set target.context'}.`,
    `keelson handover ${out ?? '<file>'}`,
    'pulumi preview, then pulumi up; or commit the tree of "keelson synth".',
    'Only then remove the old release or manifests.',
  ];
  progress(['At the first apply:', ...restarts].join('\n  '));
  progress(['Next:', ...steps.map((step, index) => `${index + 1}. ${step}`)].join('\n  '));
}
