import * as fs from 'node:fs';
import * as path from 'node:path';
import { json } from 'node:stream/consumers';
import { scratchFolders } from '../support/folders';
import { loopbackServers } from '../support/loopback';
import { run } from '../support/process';

const scratch = scratchFolders();
const serve = loopbackServers();

const BOT = { login: 'github-actions[bot]' };
const MARKER = '<!-- keelson-review -->';
const RUN = {
  head_sha: 'abc',
  head_branch: 'fix&x',
  head_repository: { id: 5, owner: { login: 'fork' } },
  html_url: 'run',
};
const pull = (number: number, sha = 'abc', id = 5) => ({ number, head: { sha, repo: { id } } });

async function comment(reports: string, pulls: object[], comments: object[] = [], status = 200) {
  const writes: { route: string; body: string }[] = [];
  const api = await serve(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, api);
    const route = pathname.replace('/repos/us/infra/', '');
    if (request.headers.authorization !== 'Bearer token') return response.writeHead(401).end();
    if (request.method !== 'GET') {
      writes.push({ route: `${request.method} ${route}`, ...((await json(request)) as any) });
      return response.writeHead(status).end('{}');
    }
    const ofBranch = query.get('head') === 'fork:fix&x' ? pulls : [];
    const [page, size] = [Number(query.get('page')), Number(query.get('per_page'))];
    const all = route === 'pulls' ? ofBranch : comments;
    return response.end(JSON.stringify(all.slice((page - 1) * size, page * size)));
  });
  const env = {
    GITHUB_API_URL: api,
    GITHUB_REPOSITORY: 'us/infra',
    GITHUB_TOKEN: 'token',
    GITHUB_EVENT_PATH: path.join(scratch({ e: JSON.stringify({ workflow_run: RUN }) }), 'e'),
  };
  const outcome = await run(process.execPath, ['templates/github/scripts/comment.cjs', reports], {
    env,
  });
  return { ...outcome, writes };
}

const write = (route: string, text: string) => ({ route, body: expect.stringContaining(text) });

test('the first report is a new comment, and the next one replaces it on any page', async () => {
  const imitation = { id: 1, user: { login: 'someone' }, body: MARKER };
  const others = [imitation, ...Array(150).fill({ id: 2, user: BOT, body: 'Coverage' })];
  const first = await comment(scratch({ '7.md': 'first' }), [pull(7)], others);
  expect(first.writes).toEqual([write('POST issues/7/comments', 'first')]);
  const ours = { id: 3, user: BOT, body: first.writes[0]!.body };
  const second = await comment(scratch({ '7.md': 'second' }), [pull(7)], [...others, ours]);
  expect(second.writes).toEqual([write('PATCH issues/comments/3', 'second')]);
});

test('only the pull request that is at the commit, and that the run was for, gets it', async () => {
  const reports = scratch({ '7.md': 'ours', '8.md': 'a', '9.md': 'b', '99.md': 'c' });
  const { writes } = await comment(reports, [pull(6), pull(7), pull(8, 'new'), pull(9, 'abc', 1)]);
  expect(writes).toEqual([write('POST issues/7/comments', 'ours')]);
});

test('a run that a push has overtaken writes nothing', async () => {
  const outcome = await comment(scratch({ '7.md': 'old' }), [pull(7, 'new')]);
  expect(outcome).toMatchObject({ code: 0, writes: [] });
});

test('a report that is missing, too long or a link is posted as none', async () => {
  const linked = scratch({ other: 'text' });
  fs.symlinkSync('other', path.join(linked, '7.md'));
  for (const reports of [scratch(), scratch({ '7.md': 'x'.repeat(65_536) }), linked]) {
    const { writes } = await comment(reports, [pull(7)]);
    expect(writes).toEqual([write('POST issues/7/comments', 'no report')]);
  }
});

test('a refusal by GitHub fails the job', async () => {
  const outcome = await comment(scratch({ '7.md': 'a' }), [pull(7)], [], 403);
  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('answered 403') });
});
