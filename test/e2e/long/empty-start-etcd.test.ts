// An etcd cluster that only a tree deploys. Each test starts where the one before it ended.
import type { EnvironmentFile } from 'keelson';
import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, get, items, kubectl, tryKubectl } from '../support/cluster';
import {
  ETCD_PLATFORM,
  etcdctl,
  HAS_ETCD_OPERATOR,
  installEtcdOperator,
  voters,
} from '../support/etcd';
import { consentIn, guardRefusal, removeGuards } from '../support/guards';
import { Project } from '../support/project';
import { entryIn, Tree } from '../support/tree';

const HOME = 'empty-etcd';
const STORE = `${HOME}-store`;
const UNIT = 'etcd-coord';
const coord = {
  namespace: HOME,
  version: '3.6.17',
  members: 3,
  storage: '1Gi',
  backup: { strategy: 'nightly' },
  restores: [] as any[],
};
const environment: EnvironmentFile = {
  ...ETCD_PLATFORM,
  name: HOME,
  etcdOperator: { external: true },
  stores: { main: { kind: 'in-cluster', namespace: STORE } },
  etcdStrategies: { nightly: { store: 'main' } },
  etcd: { coord },
};
const project = new Project(HOME, environment);
const tree = new Tree(project);
const unitFolder = path.join(project.folder, project.stack, UNIT);

const ask = async (...args: string[]) => etcdctl(HOME, (await voters(HOME, 'coord'))[0]!, ...args);
const hasMembers = (count: number) =>
  eventually(`it has ${count} members`, async () => {
    const { status } = await get(HOME, 'etcdcluster', 'coord');
    return status.readyMembers === count && (await items(HOME, 'pvc')).length === count;
  });

async function change(): Promise<void> {
  project.write(environment);
  await tree.render();
  await tree.apply(UNIT);
}

async function loseNamespace(): Promise<void> {
  await removeGuards(HOME);
  await kubectl(['delete', 'namespace', HOME]);
  await tree.apply('namespaces', 'admission');
}

/** This manager is let through, as anyone is in the second before the policy is in force. */
async function applyAheadOfPolicy(): Promise<void> {
  await kubectl(['apply', '--server-side', '--field-manager=keelson', '-k', unitFolder]);
  await eventually('its first member runs', async () =>
    (await items(HOME, 'events')).some(
      ({ reason, involvedObject }) =>
        reason === 'Started' && involvedObject.fieldPath?.includes('{etcd}'),
    ),
  );
}

/** Resolves to what `keelson secrets` says of a held cluster that is older than its guard. */
async function heldAndOlderThanItsGuard(): Promise<string> {
  await loseNamespace();
  const kind = 'validatingadmissionpolicybinding';
  const name = `keelson-${HOME}.etcd.${HOME}.coord.backups.first-member`;
  const binding = await get(HOME, kind, name);
  const metadata = { name: `${name}.earlier`, labels: binding.metadata.labels };
  await kubectl(['create', '-f', '-'], JSON.stringify({ ...binding, metadata }));
  await kubectl(['delete', kind, name]);
  await applyAheadOfPolicy();
  await tree.apply('admission');
  const { code, stdout } = await project.keelson('secrets');
  expect([code, stdout]).toEqual([
    2,
    expect.stringContaining('admission may hold its first member'),
  ]);
  return stdout;
}

(HAS_ETCD_OPERATOR ? describe : describe.skip)('an etcd cluster in a tree', () => {
  beforeAll(async () => {
    if (!(await get('etcd-operator-system', 'deployment', 'etcd-operator')))
      await installEtcdOperator();
    await tree.render();
  });
  afterAll(async () => {
    await removeGuards(HOME, STORE);
    const policies = ['clusters', 'first-generation'].map((it) => `keelson-${HOME}-etcd-${it}`);
    const kinds = 'validatingadmissionpolicy,validatingadmissionpolicybinding';
    await kubectl(['delete', kinds, ...policies, '--ignore-not-found']);
    await kubectl(['delete', 'namespace', HOME, STORE, '--ignore-not-found', '--wait=false']);
    project.remove();
  });

  test('starts by the command that its refusal prints', async () => {
    await tree.apply('namespaces', 'admission', 'store-main');
    const { stdout } = await succeeding(tree.follow(await tree.refusal(UNIT)));
    expect(stdout).toContain(`Started ${HOME}/coord`);
    await tree.apply(UNIT);
    await hasMembers(3);
    await ask('put', 'colour', 'kept');
  });

  test('loses members and claims to its operator, and none to kubectl', async () => {
    coord.members = 1;
    await change();
    await hasMembers(1);
    for (const kind of ['etcdmembers', 'pvc'])
      expect(await guardRefusal('-n', HOME, kind, '--all')).toContain('holds data');
  });

  test('keeps its snapshots where they are, unless the change brings its consent', async () => {
    const live = await get(HOME, 'cronjob', 'coord-etcd-snapshots');
    const moved = JSON.stringify(live.spec).replace('\\"bucket\\":\\"backups', '$&-typo');
    const move = async (consent: string) => {
      const metadata = { annotations: { 'keelson.dev/accept-loss-v1': consent } };
      const body = JSON.stringify({ metadata, spec: JSON.parse(moved) });
      const patch = ['patch', 'cronjob', live.metadata.name, '--type=merge', '-p', body];
      return (await tryKubectl(['-n', HOME, ...patch, '--dry-run=server'])).stderr;
    };
    const line = consentIn(await move(''));
    expect(line).toMatch(
      /^move backups of etcd empty-etcd\/coord to s3:\/\/backups-typo\/\S+ at http/,
    );
    expect(await move(line)).toBe('');
  });

  test('is not started again after its namespace is lost', async () => {
    await succeeding(project.keelson('backup', ['coord']));
    await loseNamespace();
    const { code } = await tree.follow(await tree.refusal(UNIT));
    expect([code, await items(HOME, 'etcdclusters')]).toEqual([2, []]);
  });

  test('is left to its owner if it may hold data, and the printed annotation starts it', async () => {
    const refusal = await heldAndOlderThanItsGuard();
    await project.initStack();
    const preview = await project.pulumi('preview');
    expect([preview.code === 0, preview.output]).toEqual([
      false,
      expect.stringContaining('admission may hold its first member'),
    ]);
    await kubectl(/run "kubectl ([^"]+)"/.exec(refusal)![1]!.split(' '));
    await hasMembers(1);
    expect(await ask('get', 'colour')).toBe('');
    await succeeding(project.keelson('secrets'));
  });

  test('is replaced instead by the restore that is printed beside that', async () => {
    await succeeding(tree.follow(await heldAndOlderThanItsGuard(), '--yes'));
    expect(await ask('get', 'colour', '--print-value-only')).toBe('kept');
  });

  test('serves no client if it is ahead of its policy, and the printed entry brings it back', async () => {
    await loseNamespace();
    await applyAheadOfPolicy();
    // The kubelet reports a pod at once, and then retries. This is what it is told.
    const [member = ''] = await voters(HOME, 'coord');
    const report = [
      '--subresource=status',
      '--dry-run=server',
      '-p',
      '{"status":{"podIP":"10.1.1.1","podIPs":[{"ip":"10.1.1.1"}]}}',
    ];
    expect((await tryKubectl(['-n', HOME, 'patch', 'pod', member, ...report])).stderr).toContain(
      'would start empty',
    );
    const status = await project.keelson('status', ['--format', 'json']);
    const [row] = JSON.parse(status.stdout).rows;
    const slices = await items(HOME, 'endpointslices');
    expect(slices.flatMap(({ endpoints }) => endpoints ?? [])).toEqual([]);

    const { code, stdout } = await tree.follow(row.faults.map(({ why }: any) => why).join('\n'));
    expect([code, await items(HOME, 'etcdclusters,pvc')]).toEqual([2, []]);
    coord.restores.push(entryIn(stdout));
    project.write(environment);
    await succeeding(tree.follow(stdout, '--yes'));
    await tree.render();
    await kubectl(['apply', '--server-side', '--force-conflicts', '-k', unitFolder]);
    expect(await ask('get', 'colour', '--print-value-only')).toBe('kept');
  });

  test('is reported by the same command when it is lost after that restore', async () => {
    await loseNamespace();
    const { code, stdout } = await project.keelson('secrets');
    expect([code, stdout]).toEqual([2, expect.stringContaining('would bring back old data')]);
  });
});
