import * as fs from 'node:fs';
import * as path from 'node:path';
import { mergePreview } from '../../review/pulumi-preview/review-preview';
import { contentsOf, scratchFolders, writeFiles } from '../support/folders';
import { ROOT, run, succeeding } from '../support/process';

const scratch = scratchFolders();

/** Runs a workflow's script, with a shell script in place of the program that it calls. */
function script(name: string, args: string[], cwd: string, [program, body]: string[], env = {}) {
  const PATH = `${scratch({ [program!]: `#!/bin/sh\n${body}\n` })}:${process.env.PATH}`;
  const file = path.join(ROOT, 'templates/github', 'scripts', name);
  return run('bash', [file, ...args], { cwd, env: { PATH, ...env } });
}

async function repository(files: Record<string, string>): Promise<string> {
  const cwd = scratch({ README: '', ...files });
  const commit = 'git -c user.name=a -c user.email=a@a.test -c commit.gpgsign=false commit -qm a';
  const commands = `git init -q && ${commit} --allow-empty && git add -f . && ${commit}`;
  await succeeding(run('sh', ['-c', commands], { cwd }));
  return cwd;
}

describe('the check of the tree', () => {
  const SYNTH = ['npx', 'mkdir -p "$7/a" && printf 1 | tee "$7/a/x" "$7/a/y" > lock'];
  const CURRENT = { 'manifests/a/x': '1', 'manifests/a/y': '1', lock: '1' };
  const IGNORED = { '.gitignore': '/manifests/' };
  const PARTIAL = { 'manifests/a/x': '1', lock: '1' };

  test.each<[string, Record<string, string>, string, number]>([
    ['a current tree', CURRENT, '', 0],
    ['a current tree that was added by force', { ...CURRENT, ...IGNORED }, '', 0],
    ['no tree', { lock: '1' }, '', 0],
    ['no tree, and its folder ignored', { lock: '1', ...IGNORED }, '', 0],
    ['a changed file', { ...CURRENT, 'manifests/a/x': '0' }, '', 1],
    ['a new file', PARTIAL, '', 1],
    ['a new file in an ignored tree', { ...PARTIAL, ...IGNORED }, '', 1],
    ['a stale lock and no tree', { lock: '0' }, '', 1],
    ['a current tree elsewhere', { 'b/a/x': '1', 'b/a/y': '1', lock: '1' }, 'b', 0],
    ['no tree where the variable says', CURRENT, 'b', 1],
  ])('of %s', async (_, files, KEELSON_TREE, code) => {
    const cwd = await repository(files);
    expect(await script('check-tree.sh', [], cwd, SYNTH, { KEELSON_TREE })).toMatchObject({ code });
  });

  test('fails when rendering does', async () => {
    const outcome = await script('check-tree.sh', [], await repository({}), ['npx', 'exit 1']);
    expect(outcome.code).toBe(1);
  });
});

describe('the preview', () => {
  async function preview(body: string) {
    const cwd = scratch();
    await succeeding(script('preview.sh', ['prod', 'out'], cwd, ['pulumi', body]));
    return fs.readFileSync(path.join(cwd, 'out', 'prod.json'), 'utf8');
  }

  test('keeps all that the report reads, and neither config nor outputs', async () => {
    const recorded = path.join(ROOT, 'test/review/fixtures/preview-drifted.json');
    const whole = JSON.parse(fs.readFileSync(recorded, 'utf8'));
    whole.config = { a: 'private' };
    for (const { oldState } of whole.steps) if (oldState) oldState.outputs = { a: 'private' };
    const kept = await preview(`cat '${scratch({ whole: JSON.stringify(whole) })}/whole'`);
    expect(kept).not.toContain('private');
    expect(mergePreview([], JSON.parse(kept))).toEqual(mergePreview([], whole));
  });

  test.each(['exit 255', 'echo not JSON', 'echo {}; exit 1'])(
    'is refused after %s',
    async (body) => {
      expect(mergePreview([], JSON.parse(await preview(body)))).toMatchObject([
        { risk: 'refused', environment: 'prod' },
      ]);
    },
  );
});

describe('the report', () => {
  async function report(exit: number, env = {}) {
    const [cwd, out] = [await repository({}), scratch()];
    writeFiles(cwd, { 'previews/prod.json': '{}' });
    const diff = ['npx', `echo "$@"; exit ${exit}`];
    const all = { GITHUB_STEP_SUMMARY: path.join(cwd, 'summary'), ...env };
    const { code } = await script('report.sh', ['previews', `${out}/7.md`], cwd, diff, all);
    return { code, text: contentsOf(out)['7.md'] };
  }

  test.each([0, 2])('is kept, and exits %i as the diff does', async (code) => {
    const flags = '--format markdown --fail-on restart --pulumi-preview previews/prod.json';
    expect(await report(code, { FAIL_ON: 'restart' })).toEqual({
      code,
      text: expect.stringMatching(`keelson diff [0-9a-f]{40} ${flags}\n$`),
    });
  });

  test('is not kept after an error', async () => {
    expect(await report(1)).toEqual({ code: 1, text: undefined });
  });

  test('fails, and says why, when a preview did not run', async () => {
    expect(await report(0, { PREVIEW_RESULT: 'failure' })).toEqual({
      code: 2,
      text: expect.stringContaining('did not run'),
    });
  });
});

test.each([
  [undefined, '--ignore-scripts'],
  ['file:vendor/keelson-0.1.0.tgz', '--ignore-scripts'],
  ['git+ssh://git@example.org/keelson.git#0a1b', '--no-ignore-scripts'],
])('a Keelson from %s is installed with %s', async (resolved, flag) => {
  const packages = resolved ? { 'node_modules/keelson': { resolved } } : {};
  const cwd = scratch({ 'package-lock.json': JSON.stringify({ packages }) });
  const { stdout } = await succeeding(script('install.sh', [], cwd, ['npm', 'echo "$1 $2"']));
  expect(stdout).toBe(`ci ${flag}\n`);
});

describe('the push of the image', () => {
  const ECR = '111122223333.dkr.ecr.eu-west-1.amazonaws.com';

  /** Every program that could reach a registry is a stand-in. */
  function push(repository: string, env = {}) {
    const cwd = scratch({ 'keelson/package.json': '{ "version": "1.2.3" }' });
    const standIns = scratch({
      docker: '#!/bin/sh\necho "$@"; [ "$1" != login ] || cat\n',
      aws: '#!/bin/sh\necho "aws $*"\n',
      gcloud: '#!/bin/sh\necho "gcloud $*"\n',
    });
    const file = path.join(ROOT, 'templates/github/scripts/push-image.sh');
    const PATH = `${standIns}:${process.env.PATH}`;
    const job = { GITHUB_ACTOR: 'ada', GITHUB_TOKEN: 'token', GITHUB_STEP_SUMMARY: 'summary' };
    const secrets = { REGISTRY_USERNAME: '', REGISTRY_PASSWORD: '' };
    return run('bash', [file, 'keelson', repository], {
      cwd,
      env: { PATH, ...job, ...secrets, ...env },
    });
  }

  test.each([
    ['ghcr.io', {}, 'ada', 'token'],
    [ECR, {}, 'AWS', 'aws ecr get-login-password --region eu-west-1'],
    ['europe-west1-docker.pkg.dev', {}, 'oauth2accesstoken', 'gcloud auth print-access-token'],
    ['r.example.org:5000', { REGISTRY_USERNAME: 'me', REGISTRY_PASSWORD: 'a b' }, 'me', 'a b'],
  ])("logs in to %s, and tags with Keelson's version", async (registry, env, user, password) => {
    const { stdout } = await succeeding(push(`${registry}/team/keelson`, env));
    expect(stdout.trim().split('\n')).toEqual([
      `login ${registry} --username ${user} --password-stdin`,
      password,
      'buildx build --file keelson/Containerfile --platform linux/amd64,linux/arm64 ' +
        `--tag ${registry}/team/keelson:1.2.3 --push keelson`,
    ]);
  });

  test.each([
    ['ghcr.io/team/keelson:1', 'with no tag'],
    ['ghcr.io/Team/keelson', 'in lower case'],
    ['team/keelson', 'give a registry'],
    ['r.example.org/keelson', 'needs the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD'],
  ])('refuses %s before it calls Docker', async (repository, fix) => {
    expect(await push(repository)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(fix),
    });
  });
});
