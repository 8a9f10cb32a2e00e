import { type ChildProcess, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';

export const ROOT = path.join(__dirname, '..', '..');
export const KEELSON = path.join(ROOT, 'bin', 'keelson.js');

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams, as a terminal would show them. */
  output: string;
}

interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
  /** In a process group of its own, so that it can be killed with its children. */
  detached?: boolean;
  /** A file that receives the output as it comes. */
  transcript?: string;
}

export type Running = Promise<Outcome> & { child: ChildProcess; soFar: () => string };

export function run(command: string, args: string[], options: RunOptions = {}): Running {
  const { cwd = ROOT, env, input, detached, transcript } = options;
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, detached });
  const seen = { stdout: '', stderr: '', output: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      seen[stream] += text;
      seen.output += text;
      if (transcript)
        fs.appendFileSync(transcript, `[${new Date().toISOString().slice(11, 19)}] ${text}`);
    });
  }
  // A command that exits without reading its input is judged by its exit code.
  child.stdin.on('error', () => {}).end(input);
  const outcome = new Promise<Outcome>((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ code, ...seen }));
  });
  return Object.assign(outcome, { child, soFar: () => seen.output });
}

export async function succeeding(running: Running): Promise<Outcome> {
  const outcome = await running;
  if (outcome.code === 0) return outcome;
  const command = running.child.spawnargs.join(' ');
  throw new Error(`${command} exited ${outcome.code}:\n${outcome.output.slice(-6000)}`);
}

export function scratchFolder(): string {
  return fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'keelson-test-')));
}
