import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { JsonReport } from '../../review/format/json';
import { type Contender, expectClusters, expectCount } from './side-by-side';

/** This clone's, unless the variable names the `bin/keelson.js` of an installed package. */
export const KEELSON = path.resolve(
  process.env.KEELSON_BENCH_BIN || path.join(__dirname, '..', '..', 'bin', 'keelson.js'),
);

const keelson = (...args: string[]): Contender['command'] => [process.execPath, KEELSON, ...args];

/** Spelt out, as a person keeps it. The first line is new each time, as after any edit. */
function writeEnvironment(file: string, count: number, firstPostgres = '17.9'): void {
  const databases = Array.from(
    { length: count },
    (_, at) => `    db${at}: {
      namespace: 'shop',
      postgres: '${at === 0 ? firstPostgres : '17.9'}',
      instances: 3,
      storage: '8Gi',
      backup: { store: 'main', schedule: '0 0 * * *', retention: '30d' },
    },`,
  );
  const text = `// ${randomUUID()}
import { defineEnvironment } from 'keelson';

const bucket: string = 'backups';

export default defineEnvironment({
  name: 'prod',
  target: { kind: 'k3s', context: 'prod' },
  stores: {
    main: { kind: 's3', bucket, endpoint: 'https://s3.example.org', credentialsSecret: 's3-keys' },
  },
  databases: {
${databases.join('\n')}
  },
});
`;
  fs.writeFileSync(file, text);
}

export function help(): Contender {
  return {
    what: 'keelson --help',
    command: keelson('--help'),
    check: ({ stdout }) => expectCount('usage line', stdout.match(/^Usage: /gm)?.length ?? 0, 1),
  };
}

/**
 * Into an empty folder each time, so that every file is written. Only a file that is not `edited`
 * can be found in the compiler's cache; nothing that was rendered is ever kept.
 */
export function synth(folder: string, count: number, edited = true): Contender {
  const file = path.join(folder, `prod-${count}.ts`);
  const out = path.join(folder, `manifests-${count}`);
  return {
    what: `render ${count}, file ${edited ? 'edited' : 'unchanged'}`,
    command: keelson('synth', file, '--out', out),
    cwd: folder,
    prepare() {
      fs.rmSync(out, { recursive: true, force: true });
      if (edited || !fs.existsSync(file)) writeEnvironment(file, count);
    },
    check() {
      const files = fs.readdirSync(out, { recursive: true, encoding: 'utf8' });
      const objects = files.filter((name) => path.basename(name) === 'objects.yaml');
      const texts = objects.map((name) => fs.readFileSync(path.join(out, name), 'utf8'));
      expectClusters(texts.join(''), count);
    },
  };
}

/** Of two files, so base and head are both rendered. One database gets a new minor version. */
export function diff(folder: string, count: number): Contender {
  return {
    what: `diff ${count}`,
    command: keelson('diff', 'base.ts', 'head.ts', '--format', 'json'),
    cwd: folder,
    prepare() {
      writeEnvironment(path.join(folder, 'base.ts'), count);
      writeEnvironment(path.join(folder, 'head.ts'), count, '17.10');
    },
    check({ stdout }) {
      const { changes } = JSON.parse(stdout) as JsonReport;
      const restarts = changes.filter(({ risk }) => risk === 'restart');
      const planted = restarts.filter(({ object }) => object === 'Cluster shop/db0');
      expectCount('restart', restarts.length, 1);
      expectCount('restart of the changed database', planted.length, 1);
    },
  };
}
