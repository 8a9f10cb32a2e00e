// Each change is judged by `keelson diff`, and then really applied, to see if the operator agrees.
import type { DatabaseSettings } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { render } from '../../../charts/environment/render';
import { KEELSON, run, succeeding } from '../../support/process';
import { eventually, get, items, kubectl, tryKubectl } from '../support/cluster';
import { Shop, TWO_INSTANCES } from '../support/shop';

const shop = new Shop('verdicts', { ...TWO_INSTANCES, storage: '2Gi', walStorage: '1Gi' });
const { project, namespace, environment } = shop;
const base = path.join(project.folder, 'base.json');
const diff = () => run(process.execPath, [KEELSON, 'diff', base, project.file, '--format', 'json']);

/** Edits the file, and returns the worst risk. */
async function judge(change: Partial<DatabaseSettings>) {
  fs.copyFileSync(project.file, base);
  environment.databases!.orders = { ...environment.databases!.orders!, ...change };
  shop.save();
  const { stdout } = await diff();
  return JSON.parse(stdout).changes[0].risk;
}

function undo() {
  environment.databases!.orders = JSON.parse(fs.readFileSync(base, 'utf8')).databases.orders;
  shop.save();
}

function apply() {
  const { objects } = render(environment).databases[0]!;
  const flags = ['--server-side', '--force-conflicts', '--field-manager=keelson', '-f', '-'];
  return tryKubectl(['apply', ...flags], objects.map((item) => JSON.stringify(item)).join('\n'));
}

const PODS = ['orders-1', 'orders-2'];
const ask = (pod: string, sql: string) =>
  kubectl(['-n', namespace, 'exec', pod, '-c', 'postgres', '--', 'psql', '-XAtc', sql]);
const startTimes = () =>
  Promise.all(PODS.map((pod) => ask(pod, 'SELECT pg_postmaster_start_time()')));

const settled = () =>
  eventually('the Cluster is healthy', async () => {
    const { status } = await shop.cluster();
    return status.phase === 'Cluster in healthy state' && status.readyInstances === 2;
  });

beforeAll(async () => {
  // Nothing then holds a connection open, which would make each shutdown wait for it.
  delete environment.apps;
  await shop.start();
});
afterAll(() => shop.remove());

test('pulumi refuses a loss before changing anything, and goes on with consent', async () => {
  const backup = { store: 'main', retention: '7d' };
  expect(await judge({ backup })).toBe('data-loss');
  const { code, output } = await project.pulumi('up', '--yes', '--skip-preview');
  expect([code === 0, output]).toEqual([false, expect.stringContaining('Nothing was changed')]);
  expect((await get(namespace, 'objectstore', 'orders')).spec.retentionPolicy).not.toBe('7d');

  const { stdout } = await diff();
  environment.acceptLoss = [JSON.parse(stdout).changes[0].consent];
  shop.save();
  await project.up();
  expect((await get(namespace, 'objectstore', 'orders')).spec.retentionPolicy).toBe('7d');
  expect((await project.expectNoChanges()).output).not.toMatch(/restart:|downtime:/);
});

test.each<[string, Partial<DatabaseSettings>, RegExp]>([
  ['no WAL volume', { walStorage: undefined }, /walStorage cannot be disabled/],
  ['another uid', { overrides: { Cluster: { spec: { postgresUID: 70 } } } }, /UID is an immutable/],
  [
    'a lower major',
    { postgres: '16.4', image: 'registry.example.org/postgresql:16.4' },
    /downgrade/,
  ],
])('refused: %s', async (_name, change, answer) => {
  try {
    expect(await judge(change)).toBe('refused');
    expect((await apply()).stderr).toMatch(answer);
  } finally {
    undo();
  }
});

const shown = (name: string, value: string) => async () =>
  (await Promise.all(PODS.map((pod) => ask(pod, `SHOW ${name}`)))).every((got) => got === value);
const everyPod = (holds: (pod: any) => boolean) => async () =>
  (await items(namespace, 'pods', '-l', 'cnpg.io/podRole=instance')).every(holds);

test.each<[string, Partial<DatabaseSettings>, () => Promise<boolean>]>([
  ['a parameter that is reloaded', { parameters: { work_mem: '8MB' } }, shown('work_mem', '8MB')],
  [
    'a pod label',
    { podLabels: { tier: 'gold' } },
    everyPod(({ metadata }) => metadata.labels.tier === 'gold'),
  ],
  [
    'a role',
    { roles: { reader: { login: false } } },
    async () => (await ask(PODS[0]!, "SELECT to_regrole('reader')")) === 'reader',
  ],
])('safe: %s', async (_name, change, tookEffect) => {
  const before = await startTimes();
  expect(await judge(change)).toBe('safe');
  expect((await apply()).code).toBe(0);
  await eventually('it has taken effect', tookEffect);
  await settled();
  expect(await startTimes()).toEqual(before);
});

test.each<[string, Partial<DatabaseSettings>]>([
  ['a parameter that needs one', { parameters: { work_mem: '8MB', max_files_per_process: 900 } }],
  ['resources', { resources: { requests: { cpu: '100m', memory: '600Mi' } } }],
  ['a variable', { env: { GREETING: 'hello' } }],
])('restart: %s', async (_name, change) => {
  const before = await startTimes();
  expect(await judge(change)).toBe('restart');
  expect((await apply()).code).toBe(0);
  await eventually('both have restarted', async () =>
    (await startTimes()).every((time) => !before.includes(time)),
  );
  await settled();
});

test('pulumi preview judges by the live objects, not by its state', async () => {
  const patch = (kind: string, spec: object) =>
    kubectl([
      '-n',
      namespace,
      'patch',
      kind,
      'orders',
      '--type=merge',
      '-p',
      JSON.stringify({ spec }),
    ]);
  // The lab's claims cannot grow, so the file's size shrinks nothing.
  await patch('cluster', { storage: { size: '3Gi' } });
  expect((await succeeding(project.pulumi('preview'))).output).not.toContain('shrinks');

  // The file's consent to 7d is spent.
  await patch('objectstore', { retentionPolicy: '30d' });
  const { code, output } = await project.pulumi('preview');
  expect([code === 0, output]).toEqual([
    false,
    expect.stringMatching(/from 30d to 7d[^]*Nothing was changed/),
  ]);
});
