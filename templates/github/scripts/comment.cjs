// usage: comment.cjs FOLDER
// Posts FOLDER/<number>.md as the one review comment of that pull request. A fork can put anything
// in the folder, so which pull requests may get a comment is asked of GitHub.
const fs = require('node:fs');
const path = require('node:path');

const MARKER = '<!-- keelson-review -->';
const AUTHOR = 'github-actions[bot]';
const COMMENT_LIMIT = 65_536;
const PAGE_SIZE = 100;
const NO_REPORT = '## Keelson: no report\n\nThe review did not finish. Its log says why.';

const { GITHUB_API_URL, GITHUB_EVENT_PATH, GITHUB_REPOSITORY, GITHUB_TOKEN } = process.env;

async function call(method, route, body) {
  const response = await fetch(`${GITHUB_API_URL}/repos/${GITHUB_REPOSITORY}/${route}`, {
    method,
    headers: {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${GITHUB_TOKEN}`,
      'content-type': 'application/json',
    },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${method} ${route}: GitHub answered ${response.status}`);
  return response.json();
}

async function list(route, filter) {
  const all = [];
  for (let page = 1; ; page++) {
    const query = new URLSearchParams({ ...filter, per_page: PAGE_SIZE, page });
    const items = await call('GET', `${route}?${query}`);
    all.push(...items);
    if (items.length < PAGE_SIZE) return all;
  }
}

/** The event lists none for a fork. A run that a later push has overtaken finds none here. */
async function pullRequestsOf({ head_repository: repository, head_branch: branch, head_sha: sha }) {
  if (!repository) return [];
  const open = await list('pulls', { state: 'open', head: `${repository.owner.login}:${branch}` });
  return open.filter(({ head }) => head.sha === sha && head.repo?.id === repository.id);
}

function readReport(file, room) {
  const found = fs.lstatSync(file, { throwIfNoEntry: false });
  const usable = found?.isFile() && found.size > 0 && found.size <= room;
  return usable ? fs.readFileSync(file, 'utf8') : undefined;
}

async function post(number, body) {
  const comments = await list(`issues/${number}/comments`);
  const ours = comments.find((one) => one.user?.login === AUTHOR && one.body?.startsWith(MARKER));
  if (ours) await call('PATCH', `issues/comments/${ours.id}`, { body });
  else await call('POST', `issues/${number}/comments`, { body });
  console.log(`${ours ? 'Updated' : 'Added'} the comment on pull request ${number}`);
}

async function main(folder) {
  const run = JSON.parse(fs.readFileSync(GITHUB_EVENT_PATH, 'utf8')).workflow_run;
  // Above the report, where nothing in the report can hide it.
  const header = `${MARKER}\nFrom [a run](${run.html_url}) of the code at ${run.head_sha}.\n\n`;
  const reports = (await pullRequestsOf(run)).map(({ number }) => ({
    number,
    text: readReport(path.join(folder, `${number}.md`), COMMENT_LIMIT - header.length),
  }));
  if (reports.length === 0) console.log(`No open pull request is at ${run.head_sha}`);
  // One branch can have a pull request for each of several bases, and a run is about one of them.
  const written = reports.filter(({ text }) => text);
  for (const { number, text = NO_REPORT } of written.length > 0 ? written : reports) {
    await post(number, header + text);
  }
}

main(process.argv[2]).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
