import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../core/problem';
import { ApiError } from '../../operations/kubernetes/api';
import { createProvider } from '../../stacks/pulumi/provider';
import { PROVIDER_SHIM, type StepState } from '../../stacks/pulumi/step-resource';
import { FakeCluster } from '../support/cluster/fake-cluster';
import { shop } from '../support/cluster/postgres/fixtures';
import { sessionOn } from '../support/cluster/session';
import { scratchFolders } from '../support/folders';
import { ROOT, run, succeeding } from '../support/process';

const scratch = scratchFolders();
const recipe = { kind: 'password', username: 'app', configKey: 'owner' };
const state: StepState = {
  version: 1,
  step: 'Secrets',
  subject: 'database-orders',
  context: 'prod',
  input: JSON.stringify([{ name: 'orders-owner', namespace: 'shop', recipe }]),
};

test("the shim never changes, since Pulumi's state holds it", () => {
  expect(PROVIDER_SHIM).toBe(
    "exports.handler = () => require('node:module').createRequire(process.cwd() + '/')('keelson/provider').provider;",
  );
});

function installed(): string {
  const project = scratch({ 'package.json': '{}' });
  fs.mkdirSync(path.join(project, 'node_modules'));
  fs.symlinkSync(ROOT, path.join(project, 'node_modules', 'keelson'));
  return project;
}

test.each([
  ['a clone', () => ROOT],
  ['a project that installed the package', installed],
])("the shim loads as Pulumi's provider host loads it, in %s", async (_, folder) => {
  const host = require.resolve('@pulumi/pulumi/cmd/dynamic-provider');
  const script = `
    const [host, shim, json] = process.argv.slice(1);
    const state = JSON.parse(json);
    const provider = require('node:module').createRequire(host)('require-from-string')(shim).handler();
    provider.diff('id', state, { ...state, input: '[]' }).then(async (diff) => {
      const refusal = await provider.create(state).catch((error) => error.stack);
      console.log(JSON.stringify({ diff, refusal }));
    });`;
  const kubeconfig = { config: 'apiVersion: v1\nkind: Config\n' };
  const env = { KUBECONFIG: path.join(scratch(kubeconfig), 'config') };
  const args = ['-e', script, host, PROVIDER_SHIM, JSON.stringify(state)];
  await succeeding(run(process.execPath, ['scripts/ensure-built.js']));
  const { stdout } = await succeeding(run(process.execPath, args, { cwd: folder(), env }));
  expect(JSON.parse(stdout)).toEqual({
    diff: { changes: true },
    refusal: 'target.context: "prod" is not in the kubeconfig; it has none, so check KUBECONFIG',
  });
});

describe('the provider', () => {
  let k8s: FakeCluster;
  const open = jest.fn(async () => k8s.session);
  const provider = createProvider(open);
  const config = { get: (key: string) => `value of ${key}`, require: () => '' };

  beforeEach(async () => {
    k8s = new FakeCluster();
    k8s.api.create({ kind: 'Namespace', metadata: { name: 'shop' } });
    open.mockClear();
    await provider.configure!({ config });
  });

  test('runs a step in its context, and keeps secret config out of the state', async () => {
    expect(await provider.create(state)).toEqual({ id: 'database-orders', outs: state });
    expect(open).toHaveBeenCalledWith('prod', expect.any(Function), undefined);
    expect(atob(k8s.api.list('Secret')[0].data.password)).toBe('value of owner');
  });

  test('sees a change only while the step is due, and a diff writes nothing', async () => {
    expect(await provider.diff!('id', state, state)).toEqual({ changes: true });
    expect(k8s.writes).toEqual([]);
    await provider.update!('id', state, state);
    expect(await provider.diff!('id', state, state)).toEqual({ changes: false });
    const moved = { ...state, context: 'other' };
    expect(await provider.diff!('id', state, moved)).toEqual({ changes: true });
  });

  test('connects by the given kubeconfig, and keeps that out of its outputs', async () => {
    expect((await provider.create({ ...state, kubeconfig: 'text' })).outs).toEqual(state);
    expect(open).toHaveBeenCalledWith('prod', expect.any(Function), 'text');
  });

  test('waits again for a webhook that does not answer, unless it may not ask', async () => {
    const input = JSON.stringify({ owner: 'operator', namespace: 'shop' });
    const webhook = { ...state, step: 'Webhook', input } as const;
    const changes = async (error?: Error) => {
      k8s.faults.dryRun = error;
      return (await provider.diff!('id', webhook, webhook)).changes;
    };
    expect(await changes()).toBe(false);
    expect(await changes(new ApiError(500, 'failed calling webhook'))).toBe(true);
    expect(await changes(new ApiError(403, 'forbidden'))).toBe(false);
  });

  test('waits again for a Deployment that was lost, or made anew', async () => {
    const metadata = { name: 'api', namespace: 'shop' };
    const status = { replicas: 1, updatedReplicas: 1, availableReplicas: 1, observedGeneration: 1 };
    const create = () => k8s.api.create({ kind: 'Deployment', metadata, spec: {}, status });
    const available = { ...state, step: 'Available', input: JSON.stringify(metadata) } as const;
    create();
    const { outs } = await provider.create(available);
    const changes = async () => (await provider.diff!('id', outs!, available)).changes;
    expect(await changes()).toBe(false);
    k8s.remove('Deployment', 'api');
    expect(await changes()).toBe(true);
    create();
    expect(await changes()).toBe(true);
  });

  test('can neither delete nor refresh', () => {
    expect([provider.delete, provider.read]).toEqual([undefined, undefined]);
  });

  test('shows a stack trace only for a bug', async () => {
    open.mockRejectedValueOnce(new UserError('log in again'));
    await expect(provider.create(state)).rejects.toHaveProperty('stack', 'log in again');
    open.mockRejectedValueOnce(new TypeError('a bug'));
    await expect(provider.create(state)).rejects.toHaveProperty(
      'stack',
      expect.stringMatching(/\n\s+at /),
    );
  });
});

// A refresh asks each step with the input in Pulumi's state, which an earlier release wrote.
test.each(['Restore', 'Backup', 'Ready'] as const)(
  'the stored input of %s is still understood',
  async (step) => {
    const input = fs.readFileSync(path.join(__dirname, 'plan-v1.json'), 'utf8');
    const state = { version: 1, step, subject: 'orders', context: 'simulated', input } as const;
    const k8s = await shop();
    const provider = createProvider(async () => sessionOn(k8s));
    // That release did not record which Cluster was ready, so `Ready` runs once more.
    expect(await provider.diff!('id', state, state)).toEqual({ changes: step === 'Ready' });
    const awaited = step === 'Ready' ? k8s.find('Cluster', 'orders').metadata.uid : undefined;
    expect(await provider.diff!('id', { ...state, awaited }, state)).toEqual({ changes: false });
  },
);
