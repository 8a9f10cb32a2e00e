import { dump } from 'js-yaml';
import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import type { MergeTest } from '../../../operations/gitops/controllers';
import { rendersCluster } from '../../../operations/gitops/git-source';
import { releaseMergedHolds } from '../../../operations/journal/suspend-gitops';
import { plannedCluster } from '../../../operations/session/plan';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { killAt } from '../../support/cluster/faults';
import {
  abort,
  type File,
  journalOf,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { PLAIN, shop } from '../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../support/cluster/session';
import { scratchFolders, writeFiles } from '../../support/folders';
import { IN_PLACE, restore, SWITCH } from '../postgres/restore/support';

const newFolder = scratchFolders();
const RESTORED = restoring(IN_PLACE);
const release = (k8s: FakeCluster, isMerged: MergeTest = async () => true) =>
  releaseMergedHolds(sessionOn(k8s), RESTORED.plan, isMerged);

function repository() {
  const folder = newFolder();
  const settings = ['user.name=Test', 'user.email=test@example.org', 'commit.gpgsign=false'];
  const git = (...args: string[]) =>
    execFileSync('git', ['-C', folder, ...settings.flatMap((item) => ['-c', item]), ...args], {
      encoding: 'utf8',
    }).trim();
  git('init', '--quiet');
  const write = ({ plan }: File, at = 'prod/orders') =>
    writeFiles(folder, { [`${at}/all.yaml`]: plan.objects.map((o) => dump(o)).join('---\n') });
  const commit = (file: File, at?: string): string => {
    write(file, at);
    git('add', '.');
    git('commit', '--quiet', '--message=Render');
    return git('rev-parse', 'HEAD');
  };
  return { folder, git, write, commit };
}

describe.each(['flux', 'helm', 'argo'] as const)('under %s', (tool) => {
  test('the hold lasts through the restore and until the merge', async () => {
    const k8s = await shop(tool);
    await killAt(k8s, 'step rehearse', pulumiStep(RESTORED));
    expect(await release(k8s)).toHaveLength(1);
    const session = sessionOn(k8s);
    await pulumiStep(RESTORED)(session);
    expect(session.lines.at(-1)).toMatch(/^Restored, awaiting merge: /);
    expect(await release(k8s, async () => false)).toHaveLength(1);
    expect(k8s.gitops.isHeld()).toBe(true);

    expect(await release(k8s)).toEqual([]);
    expect(k8s.gitops.isHeld()).toBe(false);
  });

  test('what its owner had suspended stays suspended', async () => {
    const k8s = await shop(tool);
    k8s.gitops.suspendAsOwner();
    await run(k8s, pulumiStep(RESTORED));
    expect(await release(k8s)).toEqual([]);
    expect(k8s.gitops.isHeld()).toBe(true);
  });
});

test('aborting a later restore keeps the hold of one that awaits its merge', async () => {
  const k8s = await shop('flux');
  await run(k8s, restore(SWITCH));
  await killAt(k8s, 'step recover', restore(SWITCH, { id: 'next', to: 'latest' }));
  await run(k8s, abort(restoring(SWITCH)));
  expect(k8s.gitops.isHeld()).toBe(true);
  expect(journalOf(k8s).holds).toMatchObject([{ restore: 'undo' }]);
});

describe('under an ApplicationSet', () => {
  const spec = { preservedFields: { annotations: ['argocd.argoproj.io/skip-reconcile'] } };
  async function generated(fields: object) {
    const k8s = await shop('argo');
    k8s.gitops.generateFrom(fields);
    return k8s;
  }

  test('a restore is refused unless it preserves the hold', async () => {
    const k8s = await generated({});
    const { uid } = k8s.find('Cluster', 'orders').metadata;
    expect(await refusalOf(run(k8s, pulumiStep(RESTORED)))).toMatch(
      /^NotSuspended: .*ApplicationSet argocd\/fleet would resume it.*preservedFields[^]*nothing was changed/,
    );
    expect([k8s.find('Cluster', 'orders').metadata.uid, journalOf(k8s).holds]).toEqual([uid, []]);

    const preserving = await generated({ spec });
    await run(preserving, pulumiStep(RESTORED));
    expect(preserving.gitops.isHeld()).toBe(true);
  });

  test('one that may not be read is judged by whether the hold lasts', async () => {
    const attempt = async (fields: object) => {
      const k8s = await generated(fields);
      k8s.faults.forbids = ({ name }) => name.startsWith('get ApplicationSet');
      await run(k8s, pulumiStep(RESTORED));
      return k8s.gitops.isHeld();
    };
    expect(await attempt({ spec })).toBe(true);
    expect(await refusalOf(attempt({}))).toMatch(/has resumed it[^]*at step fence/);
  });

  test('one that is wrongly said to preserve it stops the restore before the fence', async () => {
    const k8s = await generated({
      metadata: { annotations: { 'keelson.dev/preserves-hold-v1': 'true' } },
    });
    expect(await refusalOf(run(k8s, pulumiStep(RESTORED)))).toMatch(
      /has resumed it[^]*at step fence/,
    );
    expect(k8s.find('Cluster', 'orders').metadata.annotations).not.toHaveProperty([
      'cnpg.io/fencedInstances',
    ]);

    k8s.patch('ApplicationSet', 'fleet', { spec });
    await run(k8s, pulumiStep(RESTORED));
    expect([journalOf(k8s).restores[0].state, k8s.gitops.isHeld()]).toEqual(['finished', true]);
  });
});

test('a hold that someone lifted meanwhile is back before the fence', async () => {
  const k8s = await shop('flux');
  await killAt(k8s, 'step rehearse', pulumiStep(RESTORED));
  k8s.patch('Kustomization', 'orders', { spec: { suspend: null } });
  await run(k8s, pulumiStep(RESTORED));
  expect(k8s.gitops.isHeld()).toBe(true);
});

describe('an Application that has given up on the merged commit', () => {
  const syncPolicy = { automated: { prune: true }, syncOptions: ['A=b'], retry: { limit: 3 } };
  const failed = { spec: { syncPolicy }, status: { operationState: { phase: 'Failed' } } };
  async function operationAfter(fields: object) {
    const k8s = await shop('argo');
    await run(k8s, pulumiStep(RESTORED));
    await release(k8s.patch('Application', 'orders', fields));
    expect(k8s.gitops.isHeld()).toBe(false);
    return k8s.find('Application', 'orders').operation;
  }

  test('is told to sync again, with its own options', async () => {
    expect(await operationAfter(failed)).toEqual({
      initiatedBy: { username: 'keelson' },
      sync: { prune: true, syncOptions: ['A=b'] },
      retry: { limit: 3 },
    });
  });

  test('but not while a sync runs, after one that worked, or if its owner syncs by hand', async () => {
    expect(await operationAfter({ ...failed, operation: { sync: {} } })).toEqual({ sync: {} });
    const status = { operationState: { phase: 'Succeeded' } };
    expect(await operationAfter({ ...failed, status })).toBeUndefined();
    expect(await operationAfter({ status: failed.status })).toBeUndefined();
  });
});

describe('against a Git repository', () => {
  const isMergedIn = (folder: string, reasons: string[] = []) =>
    rendersCluster(folder, plannedCluster(RESTORED.plan), (reason) => reasons.push(reason));

  test('Flux is resumed only once the revision that it has fetched renders the restore', async () => {
    const { folder, commit } = repository();
    const revisions = [commit(PLAIN), 'f'.repeat(40), commit(RESTORED)];
    const k8s = await shop('flux');
    const metadata = { name: 'fleet', namespace: 'flux-system' };
    const source = k8s.api.create({ kind: 'GitRepository', metadata });
    await run(k8s, pulumiStep(RESTORED));
    const held = [];
    const reasons: string[] = [];
    for (const revision of revisions) {
      k8s.api.patch(source, { status: { artifact: { revision: `main@sha1:${revision}` } } });
      await release(k8s, isMergedIn(folder, reasons));
      held.push(k8s.gitops.isHeld());
    }
    expect(held).toEqual([true, true, false]);
    expect(reasons).toEqual([
      expect.stringMatching(`commit ${revisions[0]}, .* lacks the restored Cluster`),
      expect.stringContaining(`is no Git clone with the reconciler's revision ${revisions[1]}`),
    ]);
  });

  test('Argo CD is resumed once the remote branch has it, and not for a local commit', async () => {
    const { folder, git, commit } = repository();
    const revisions = [commit(PLAIN), commit(RESTORED)];
    const k8s = await shop('argo');
    await run(k8s, pulumiStep(RESTORED));
    const held = [];
    for (const revision of revisions) {
      git('update-ref', 'refs/remotes/origin/main', revision);
      await release(k8s, isMergedIn(folder));
      held.push(k8s.gitops.isHeld());
    }
    expect(held).toEqual([true, false]);
  });

  test("only this very generation, committed under the reconciler's path, counts", async () => {
    const { folder, write, commit } = repository();
    const merged = (revision: string, at = 'prod/orders', clone = folder) =>
      isMergedIn(clone)({ revisions: [revision], path: at });
    expect(await merged(commit(restoring({ ...IN_PLACE, id: 'other' })))).toBe(false);
    const elsewhere = commit(RESTORED, 'prod/orders-old');
    write(RESTORED);
    expect(await merged(elsewhere)).toBe(false);

    const revision = commit(RESTORED);
    expect(await merged(revision)).toBe(true);
    expect(await merged(revision, './')).toBe(true);
    expect(await merged(revision, 'prod/orders', path.join(folder, 'prod'))).toBe(true);
    expect(await merged(revision, 'prod/orders', newFolder())).toBe(false);
    expect(await isMergedIn(folder)(undefined)).toBe(false);
  });
});
