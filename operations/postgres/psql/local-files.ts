// psql runs in a pod, and the files that its arguments name are on this machine.
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { parseArgs } from 'node:util';
import { UserError } from '../../../core/problem';

/** psql's options that take a value, so that none is mistaken for `-f`. */
const WITH_VALUE = {
  command: 'c',
  dbname: 'd',
  file: 'f',
  'field-separator': 'F',
  host: 'h',
  'log-file': 'L',
  output: 'o',
  port: 'p',
  pset: 'P',
  'record-separator': 'R',
  'table-attr': 'T',
  username: 'U',
  set: 'v',
};

/** The API server limits the size of one message. */
const CHUNK_BYTES = 2 ** 16;

const RECEIVE = `umask 077 && mkdir -p "$0" && head -c "$2" >"$0/$1" && [ $(wc -c <"$0/$1") = "$2" ]`;
const RUN_THEN_REMOVE = `trap 'rm -rf "$0"' EXIT; trap exit HUP INT TERM; cd "$0" && "$@"`;

type Upload = (command: readonly string[], input: Readable) => Promise<boolean>;

function streamOf(content: Buffer): Readable {
  const stream = new PassThrough();
  for (let at = 0; at < content.length; at += CHUNK_BYTES)
    stream.write(content.subarray(at, at + CHUNK_BYTES));
  return stream;
}

function readLocal(file: string): Promise<Buffer> {
  return readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new UserError(`cannot read ${file} (${error.code}); give -f a file on this machine`);
  });
}

/**
 * Resolves to the command that runs psql, once each file of `-f` is in the pod. A file goes whole
 * first, since psql would run the statement that a lost connection cuts short.
 */
export async function withLocalFiles(
  args: readonly string[],
  upload: Upload,
  scratch = '/controller',
): Promise<string[]> {
  const options = Object.fromEntries(
    Object.entries(WITH_VALUE).map(([name, short]) => [name, { type: 'string', short } as const]),
  );
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const files = new Map<string, Buffer>();
  const rewritten: string[] = [];
  for (const token of tokens) {
    if (token.kind !== 'option') {
      rewritten.push(token.kind === 'positional' ? token.value : '--');
      continue;
    }
    const { name, rawName, value } = token;
    if (name === 'output' || name === 'log-file')
      throw new UserError(`${rawName} would write a file in the pod; redirect the output with ">"`);
    if (name === 'file' && value !== undefined && value !== '-') {
      const wanted = basename(value);
      const copy = files.has(wanted) ? `${files.size + 1}-${wanted}` : wanted;
      files.set(copy, await readLocal(value));
      rewritten.push(`--file=${copy}`);
    } else if (value === undefined) rewritten.push(rawName);
    else rewritten.push(...(rawName.startsWith('--') ? [`${rawName}=${value}`] : [rawName, value]));
  }
  if (files.size === 0) return ['psql', ...args];

  const folder = `${scratch}/keelson-psql-${randomUUID()}`;
  for (const [name, content] of files) {
    const command = ['sh', '-c', RECEIVE, folder, name, String(content.length)];
    if (!(await upload(command, streamOf(content))))
      throw new UserError(`could not copy ${name} into the pod; pipe it to the command instead`);
  }
  return ['sh', '-c', RUN_THEN_REMOVE, folder, 'psql', ...rewritten];
}
