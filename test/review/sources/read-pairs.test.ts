import * as fs from 'node:fs';
import * as path from 'node:path';
import { synthesize } from '../../../project/synth/synth';
import { compareBases } from '../../../review/compare-bases';
import { readPairs, type PairsRequest } from '../../../review/sources/read-pairs';
import { scratchFolders, writeFiles } from '../../support/folders';
import { environment, repository, WITH_USERS } from '../../support/repository';
import { SMALL } from '../../support/small-environment';

const scratch = scratchFolders();
const FILE = 'stacks/test.json';
const LOSS = 'data-loss Cluster shop/users';
const withOrders = (settings: object, others = {}) =>
  environment({ databases: { ...others, orders: { ...SMALL.databases.orders, ...settings } } });
const synth = (top: string, out = 'manifests') => synthesize([], top, path.join(top, out));

async function review(cwd: string, base: string, more: Partial<PairsRequest> = {}) {
  const { pairs } = await readPairs({ base, ...more }, cwd);
  const changes = pairs.flatMap(({ bases, head }) => compareBases(bases, head));
  return {
    names: pairs.map(({ name }) => name),
    changes: changes.map(({ risk, object }) => `${risk} ${object}`),
    dropped: pairs.flatMap(({ dropped }) => dropped),
    notes: pairs.flatMap(({ notes }) => notes).join('\n'),
  };
}

describe('a rendered folder', () => {
  const text = { numbers: '1_000', time: '2026-01-02', word: 'no', script: 'echo ${A} $$\r\n' };
  const metadata = { name: 'text', namespace: 'shop' };
  const objects = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: text }];
  const rendered = async (changes = {}) => {
    const top = scratch({ 'stacks/live.json': environment({ objects, ...changes }) });
    await synth(top);
    return top;
  };

  test('equals the file that it was rendered from, wherever it is copied', async () => {
    const top = await rendered();
    fs.cpSync(path.join(top, 'manifests/test'), path.join(top, 'copy'), { recursive: true });
    for (const [base, head] of [['manifests'], ['manifests/test'], ['copy'], ['live', 'copy']]) {
      expect(await review(top, base!, { head })).toMatchObject({ changes: [], notes: '' });
    }
  });

  test('shows what left the file, and a file that left stacks/', async () => {
    const top = await rendered(WITH_USERS);
    writeFiles(top, { 'stacks/live.json': environment({ objects }) });
    expect((await review(top, 'manifests/test')).changes).toContain(LOSS);
    fs.rmSync(path.join(top, 'stacks/live.json'));
    expect((await review(top, 'manifests')).changes).toContain(LOSS);
    await expect(review(top, 'manifests/test')).rejects.toThrow(/no environment named "test"/);
  });

  test("may hold upstream's files, which are not ours", async () => {
    const top = await rendered();
    const list = 'manifests/test/cloudnative-pg/kustomization.yaml';
    const mirrored = fs
      .readFileSync(path.join(top, list), 'utf8')
      .replace(/https:.*/, 'upstream/a.yaml');
    expect(mirrored).toContain('- upstream/a.yaml');
    writeFiles(top, {
      [list]: mirrored,
      ['manifests/test/cloudnative-pg/upstream/a.yaml']:
        '{ apiVersion: v1, kind: Pod, metadata: { name: a } }',
    });
    expect(await review(top, 'manifests')).toMatchObject({ changes: [], notes: '' });
  });

  test('is refused without review.json', async () => {
    const top = await rendered();
    fs.rmSync(path.join(top, 'manifests/test/review.json'));
    await expect(review(top, 'manifests')).rejects.toThrow(
      /review.json .* missing; .*"keelson synth"/,
    );
  });

  test.each([
    [
      'password: hunter2\n<<<<<<< HEAD\na: [',
      /objects.yaml cannot be read: line \d is not valid YAML; render/,
    ],
    ['kind: Cluster', /document 1 has no apiVersion/],
    ['a: &a [*a, *a]', /objects.yaml cannot be read: its aliases/],
    ['', /it is empty/],
  ])('is refused when it holds %j', async (yaml, message) => {
    const top = await rendered();
    writeFiles(top, { 'manifests/test/database-orders/objects.yaml': yaml });
    await expect(review(top, 'manifests')).rejects.toThrow(message);
  });
});

describe('refs', () => {
  const { top, git, commit } = repository(scratch(), { 'README.md': 'Empty' });
  git('update-ref', 'refs/tags/--output=x', 'HEAD');
  commit({ [FILE]: environment(), 'stacks/other.json': environment({ name: 'b' }) });
  git('branch', 'other');
  git('branch', 'stacks');
  commit({ [FILE]: environment(WITH_USERS) });

  test('one without stacks/ has no environment, even if it looks like an option', async () => {
    const { names, changes } = await review(top, '--output=x');
    expect(names).toEqual(['b', 'test']);
    expect(changes).toContain('safe Cluster shop/users');
  });

  test('three dots leave out what the base gained since', async () => {
    expect((await review(top, 'main..other')).changes).toContain(LOSS);
    expect((await review(top, 'main...other')).changes).toEqual([]);
  });

  test('--env takes the name of the environment or of its file', async () => {
    expect((await review(top, 'other^0', { env: ['other'] })).names).toEqual(['b']);
    await expect(review(top, 'main', { env: ['tset'] })).rejects.toThrow('did you mean "test"?');
  });

  test.each([
    ['other', '"other^0" for the Git ref or "stacks/other.json" for the environment'],
    ['stacks', '"stacks^0" for the Git ref or "./stacks" for the folder'],
    ['./stacks', 'holds no rendered environment'],
    ['nothing', 'is no Git ref, file, folder or name under stacks/; check the spelling'],
  ])('%s is refused', async (word, message) => {
    await expect(review(top, word)).rejects.toThrow(message);
  });

  test('a shallow clone is told how to get the rest', async () => {
    const clone = scratch();
    git('clone', '--depth=1', '--no-single-branch', `file://${top}`, clone);
    await expect(review(clone, 'HEAD~')).rejects.toThrow('git fetch --unshallow');
    await expect(review(clone, 'origin/other...')).rejects.toThrow(/no common ancestor.*unshallow/);
    expect((await review(clone, 'HEAD', { head: 'origin/other' })).changes).toContain(LOSS);
  });
});

test('a renamed environment is a loss, also when only its file is given', async () => {
  const { top } = repository(scratch(), { [FILE]: environment(WITH_USERS) });
  writeFiles(top, { [FILE]: environment({ name: 'renamed' }) });
  expect((await review(top, 'main')).changes).toContain(LOSS);
  expect((await review(top, 'main', { head: FILE })).changes).toContain(LOSS);
});

test('a file outside stacks/ is found in the ref too', async () => {
  const { top } = repository(scratch(), { 'prod.json': environment(WITH_USERS) });
  writeFiles(top, { 'prod.json': environment() });
  expect((await review(top, 'main', { head: 'prod.json' })).changes).toContain(LOSS);
});

test("a ref's worklist is read from the ref, and no lock is written", async () => {
  const source = { archive: { store: 'main', serverName: '{server_id}' }, postgres: '17.10' };
  const worklist = { file: 'lists/all.json', source };
  const { top, git } = repository(scratch(), {
    [FILE]: environment({ worklist }),
    'stacks/lists/all.json': '[]',
  });
  expect(await review(top, 'main')).toMatchObject({ changes: [], notes: '' });
  expect(git('status', '--porcelain')).toBe('');
  writeFiles(top, { 'stacks/lists/all.json': '<html>' });
  await expect(review(top, 'main')).rejects.toThrow('it is HTML');
  expect((await review(top, 'main', { head: 'main' })).notes).toBe('');
});

describe('a committed tree', () => {
  test('is the base, so that what another Keelson rendered shows', async () => {
    const { top, commit } = repository(scratch(), { [FILE]: environment(WITH_USERS) });
    await synth(top, 'clusters');
    commit({ [FILE]: environment() });
    expect((await review(top, 'main')).changes).toEqual([]);
    expect((await review(top, 'main', { tree: 'clusters' })).changes).toContain(LOSS);
    await expect(review(top, 'main', { tree: 'typo' })).rejects.toThrow('--tree: neither the base');
  });

  test('hides no loss when it is stale', async () => {
    const { top, commit } = repository(scratch(), { [FILE]: environment() });
    await synth(top);
    commit({ [FILE]: environment(WITH_USERS) });
    writeFiles(top, { [FILE]: environment() });
    expect((await review(top, 'main')).changes).toContain(LOSS);
    fs.rmSync(path.join(top, FILE));
    expect((await review(top, 'main')).changes).toContain('data-loss Cluster shop/orders');
  });

  test('is enough, in a repository that holds nothing else', async () => {
    const [project, top] = [scratch({ [FILE]: environment(WITH_USERS) }), scratch()];
    await synthesize([], project, path.join(top, 'manifests'));
    repository(top, {});
    expect((await review(top, 'main')).changes).toEqual([]);
    writeFiles(project, { [FILE]: environment() });
    await synthesize([], project, path.join(top, 'manifests'));
    expect((await review(top, 'main')).changes).toContain(LOSS);
  });
});

describe('a file that fails its checks', () => {
  test('is an error as the head, unless --env leaves it out', async () => {
    const { top } = repository(scratch(), { [FILE]: environment() });
    writeFiles(top, { 'stacks/b.json': environment({ name: 'b', databses: {} }) });
    await expect(review(top, 'main')).rejects.toThrow(
      /stacks\/b.json has 1 problem:\n {2}databses/,
    );
    expect((await review(top, 'main', { env: ['test'] })).changes).toEqual([]);
  });

  test('as the base, still shows the entries that the head drops', async () => {
    const { top } = repository(scratch(), {
      [FILE]: withOrders({ instnces: 1 }, WITH_USERS.databases),
    });
    writeFiles(top, { [FILE]: withOrders({ instances: 1 }) });
    const { dropped, notes } = await review(top, 'main');
    expect(dropped).toEqual(['databases.users']);
    expect(notes).toMatch(/^main: stacks\/test.json has[^]*every object is shown as new/);
  });

  test('as the base, shows a dropped entry that the earlier commit lacks', async () => {
    const { top, commit } = repository(scratch(), { [FILE]: environment(WITH_USERS) });
    const carts = SMALL.databases.orders;
    commit({ [FILE]: withOrders({ instnces: 1 }, { ...WITH_USERS.databases, carts }) });
    writeFiles(top, { [FILE]: environment() });
    expect(await review(top, 'main')).toMatchObject({
      changes: expect.arrayContaining([LOSS]),
      dropped: ['databases.carts'],
    });
  });

  test.each([
    ['shop', ['databases.orders']],
    ['Not Valid', []],
  ])(
    'as the base, shows an entry that leaves the namespace %j as %j',
    async (namespace, wanted) => {
      const { top } = repository(scratch(), { [FILE]: withOrders({ instnces: 1, namespace }) });
      writeFiles(top, { [FILE]: withOrders({ namespace: 'other' }) });
      expect((await review(top, 'main')).dropped).toEqual(wanted);
    },
  );

  test('is replaced by the last commit that could have been deployed', async () => {
    const { top, commit } = repository(scratch(), { 'stacks/live.json': environment(WITH_USERS) });
    commit({ 'stacks/live.json': '{' });
    writeFiles(top, { 'stacks/live.json': environment() });
    expect(await review(top, 'main')).toEqual({
      names: ['test'],
      changes: expect.arrayContaining([LOSS]),
      dropped: [],
      notes: expect.stringContaining('the earlier commit'),
    });
  });
});
