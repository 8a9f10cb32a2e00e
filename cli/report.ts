import * as fs from 'node:fs';
import * as path from 'node:path';
import { show, UserError } from '../core/problem';
import type { Evidence } from '../operations/evidence/format';
import { evidenceOf } from '../operations/evidence/gather';
import { connectToEnvironment } from './connect';
import { asMarkdown } from './evidence/markdown';
import { ANSWER_IS_NO, print, progress } from './output';
import { timeFlag } from './time-flag';

const FORMATS = {
  // Only this one loads the plotting library.
  html: async (evidence: Evidence) => (await import('./evidence/html.js')).asHtml(evidence),
  markdown: asMarkdown,
  json: (evidence: Evidence) => JSON.stringify(evidence, null, 2),
};

type Format = keyof typeof FORMATS;

const EXTENSIONS: Readonly<Record<string, Format>> = {
  '.html': 'html',
  '.htm': 'html',
  '.md': 'markdown',
  '.json': 'json',
};

interface ReportOptions {
  readonly since: string;
  readonly out?: string;
  readonly format?: Format;
}

function formatOf(out: string): Format {
  const format = EXTENSIONS[path.extname(out).toLowerCase()];
  if (format) return format;
  throw new UserError(
    `--out: ${show(out)} does not end in .html, .md or .json; use one of those, or give --format`,
  );
}

function writing(out: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    throw new UserError(
      `--out: ${show(out)} cannot be written (${(error as Error).message}); ` +
        'name a file in a folder that exists, and that you may write to',
    );
  }
}

/** Leaves an earlier report as it is, in case this one is never made. */
function tryWriting(out: string): void {
  const existed = fs.existsSync(out);
  fs.appendFileSync(out, '');
  if (!existed) fs.rmSync(fs.realpathSync(out));
}

export async function report(env: string, names: string[], options: ReportOptions): Promise<void> {
  const { out, format = out === undefined ? 'markdown' : formatOf(out) } = options;
  if (out !== undefined) writing(out, () => tryWriting(out));
  const since = new Date(timeFlag('--since', options.since));
  if (since >= new Date())
    throw new UserError(`--since: ${show(options.since)} is not before now; give an earlier time`);

  const [session, rendering, unread] = await connectToEnvironment(env, names);
  const evidence = await evidenceOf(session, rendering, { names, since }, unread);
  const text = await FORMATS[format](evidence);
  if (out === undefined) print(text);
  else {
    writing(out, () => fs.writeFileSync(out, `${text}\n`));
    progress(`Wrote ${out}.`);
  }
  if ([evidence, ...evidence.databases].some((each) => each.unread.length > 0)) {
    progress(
      'The report lacks what could not be read, and says so. Correct that, and run this again.',
    );
    process.exitCode = ANSWER_IS_NO;
  }
}
