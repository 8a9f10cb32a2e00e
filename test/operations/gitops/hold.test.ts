import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import { dump } from 'js-yaml';
import { rendersCluster } from '../../../operations/gitops/git-source';
import { type MergeTest, releaseMergedHolds } from '../../../operations/gitops/hold';
import { plannedCluster } from '../../../operations/plan';
import { scratchFolders, writeFiles } from '../../support/folders';
import {
  abort,
  type File,
  journalOf,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { isHeld, suspendAsOwner } from '../../support/cluster/gitops';
import { killAt } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import { PLAIN, run, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import { IN_PLACE, restore, SWITCH } from '../restore/support';

const newFolder = scratchFolders();
const RESTORED = restoring(IN_PLACE);
const release = (world: World, isMerged: MergeTest = async () => true) =>
  releaseMergedHolds(sessionOn(world), RESTORED.plan, isMerged);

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
    const world = await shop(tool);
    await killAt(world, 'step rehearse', pulumiStep(RESTORED));
    expect(await release(world)).toHaveLength(1);
    const session = sessionOn(world);
    await pulumiStep(RESTORED)(session);
    expect(session.lines.at(-1)).toMatch(/^Restored, awaiting merge: /);
    expect(await release(world, async () => false)).toHaveLength(1);
    expect(isHeld(world)).toBe(true);

    expect(await release(world)).toEqual([]);
    expect(isHeld(world)).toBe(false);
  });

  test('what its owner had suspended stays suspended', async () => {
    const world = await shop(tool);
    suspendAsOwner(world);
    await run(world, pulumiStep(RESTORED));
    expect(await release(world)).toEqual([]);
    expect(isHeld(world)).toBe(true);
  });
});

test('aborting a later restore keeps the hold of one that awaits its merge', async () => {
  const world = await shop('flux');
  await run(world, restore(SWITCH));
  await killAt(world, 'step recover', restore(SWITCH, { id: 'next', to: 'latest' }));
  await run(world, abort(restoring(SWITCH)));
  expect(isHeld(world)).toBe(true);
  expect(journalOf(world).holds).toMatchObject([{ restore: 'undo' }]);
});

describe('against a Git repository', () => {
  const isMergedIn = (folder: string) => rendersCluster(folder, plannedCluster(RESTORED.plan));

  test('Flux is resumed only once the revision that it has fetched renders the restore', async () => {
    const { folder, commit } = repository();
    const revisions = [commit(PLAIN), 'f'.repeat(40), commit(RESTORED)];
    const world = await shop('flux');
    const metadata = { name: 'fleet', namespace: 'flux-system' };
    const source = world.api.create({ kind: 'GitRepository', metadata });
    await run(world, pulumiStep(RESTORED));
    const held = [];
    for (const revision of revisions) {
      world.api.patch(source, { status: { artifact: { revision: `main@sha1:${revision}` } } });
      await release(world, isMergedIn(folder));
      held.push(isHeld(world));
    }
    expect(held).toEqual([true, true, false]);
  });

  test('Argo CD is resumed once the remote branch has it, and not for a local commit', async () => {
    const { folder, git, commit } = repository();
    const revisions = [commit(PLAIN), commit(RESTORED)];
    const world = await shop('argo');
    await run(world, pulumiStep(RESTORED));
    const held = [];
    for (const revision of revisions) {
      git('update-ref', 'refs/remotes/origin/main', revision);
      await release(world, isMergedIn(folder));
      held.push(isHeld(world));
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
