// The benchmarks that need no cluster.
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import type { Benchmark, Figure } from '../figure';
import { helmTemplate, lacksHelm } from './helm';
import { diff, help, KEELSON, synth } from './keelson';
import { type Contender, sideBySide } from './side-by-side';

function inTemporaryFolder(measure: (folder: string) => Figure[]): Benchmark['run'] {
  return async () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'keelson-bench-'));
    try {
      return measure(folder);
    } finally {
      fs.rmSync(folder, { recursive: true });
    }
  };
}

function node(what: string, script: string): Contender {
  // From there it finds the very libraries that Keelson loads.
  return { what, command: [process.execPath, '-e', script], cwd: path.dirname(KEELSON) };
}

function tenfold(work: (folder: string, count: number) => Contender): Benchmark['run'] {
  return inTemporaryFolder((folder) => {
    const large = work(folder, 1000);
    const [program, ...args] = large.command;
    const peaks: number[] = [];
    const watched: Contender = {
      ...large,
      command: [program, '--require', path.join(__dirname, 'peak-memory.js'), ...args],
      check(output) {
        large.check?.(output);
        peaks.push(Number(/^peak KiB: (\d+)$/m.exec(output.stderr)?.[1]) / 1024);
      },
    };
    const times = sideBySide(watched, work(folder, 100), 3);
    return [{ ...times, atMost: 10, memory: { peakMiB: Math.max(...peaks), belowMiB: 1024 } }];
  });
}

function render(
  count: number,
  peerIn: (folder: string) => Contender,
  atMost: number,
): Benchmark['run'] {
  return inTemporaryFolder((folder) => {
    const peer = peerIn(folder);
    return [true, false].map((edited) => ({
      ...sideBySide(synth(folder, count, edited), peer, 9),
      atMost,
    }));
  });
}

const LOADING = node(
  'loading cdk8s and cdk8s-plus-28',
  "require('cdk8s'); require('cdk8s-plus-28')",
);

export const LOCAL_BENCHMARKS: readonly Benchmark[] = [
  {
    name: 'render-100',
    lacks: lacksHelm,
    run: render(100, (folder) => helmTemplate(folder, 100), 1),
  },
  { name: 'render-1', run: render(1, () => LOADING, 1.5) },
  { name: 'render-1000', run: tenfold(synth) },
  { name: 'diff-1000', run: tenfold(diff) },
  {
    name: 'help',
    run: async () => [{ ...sideBySide(help(), node('node -e 0', '0'), 21), atMost: 2 }],
  },
];
