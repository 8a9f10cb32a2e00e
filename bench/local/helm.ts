import { dump, load } from 'js-yaml';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { BARMAN_PLUGIN } from '../../core/names';
import { type Contender, expectClusters } from './side-by-side';

const CHART = process.env.KEELSON_BENCH_CHART ?? '';
/** Rendering needs no cluster, so Helm is told of none. */
const NO_CLUSTER = { KUBECONFIG: os.devNull };

const PLUGIN = { name: BARMAN_PLUGIN };
const THROUGH_PLUGIN = { method: 'plugin', pluginConfiguration: PLUGIN };

// As in our file. Three instances of 8Gi are the chart's default.
const BACKED_UP = {
  cluster: { plugins: [{ ...PLUGIN, isWALArchiver: true }] },
  backups: {
    enabled: true,
    ...THROUGH_PLUGIN,
    endpointURL: 'https://s3.example.org',
    s3: { bucket: 'backups', region: 'us-east-1' },
    secret: { create: false, name: 's3-keys' },
    scheduledBackups: [
      {
        name: 'daily',
        schedule: '0 0 0 * * *',
        backupOwnerReference: 'cluster',
        ...THROUGH_PLUGIN,
      },
    ],
  },
};

function helmVersion(): string | undefined {
  const env = { ...process.env, ...NO_CLUSTER };
  const { status, stdout } = spawnSync('helm', ['version', '--short'], { env, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

export function lacksHelm(): string | undefined {
  if (!CHART || !fs.existsSync(path.join(CHART, 'Chart.yaml'))) {
    return 'set KEELSON_BENCH_CHART to the folder charts/cluster of cloudnative-pg/charts';
  }
  return helmVersion() ? undefined : 'put helm on PATH';
}

/** One copy of the chart under many aliases. Helm prints the result, and so writes no files. */
export function helmTemplate(folder: string, count: number): Contender {
  const umbrella = path.join(folder, 'umbrella');
  const chart = load(fs.readFileSync(path.join(CHART, 'Chart.yaml'), 'utf8'));
  const { name, version } = chart as { name: string; version: string };
  const aliases = Array.from({ length: count }, (_, at) => `db${at}`);
  const dependencies = aliases.map((alias) => ({ name, version, alias }));
  const write = (file: string, value: unknown): void =>
    fs.writeFileSync(path.join(umbrella, file), dump(value, { noRefs: true }));
  fs.cpSync(CHART, path.join(umbrella, 'charts', name), { recursive: true, dereference: true });
  write('Chart.yaml', { apiVersion: 'v2', name: 'umbrella', version: '1.0.0', dependencies });
  write('values.yaml', Object.fromEntries(aliases.map((alias) => [alias, BACKED_UP])));
  return {
    what: `helm template (${helmVersion()?.replace(/\+.*/, '')}, chart ${version})`,
    command: ['helm', 'template', 'prod', umbrella, '--namespace', 'shop'],
    env: NO_CLUSTER,
    check: ({ stdout }) => expectClusters(stdout, count),
  };
}
