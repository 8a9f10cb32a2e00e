import * as path from 'node:path';
import { parse } from 'yaml';
import { contentsOf } from '../support/folders';
import { ROOT } from '../support/process';

const filesIn = (folder: string) =>
  Object.entries(contentsOf(path.join(ROOT, folder)))
    .filter(([name]) => name.endsWith('.yml'))
    .map(([name, text]) => ({ file: name, text, ...parse(text) }));
const [files, own] = [filesIn('templates/github'), filesIn('.github')];
const stepsOf = ({ jobs, runs }: any) =>
  Object.values<any>(jobs ?? { runs }).flatMap((job) => job.steps);
const workflow = (name: string) => files.find(({ file }) => file === `workflows/${name}.yml`);

test.each([...files, ...own])('$file puts no expression into a script', ({ text, ...parsed }) => {
  expect(stepsOf(parsed).filter(({ run }) => run?.includes('${{'))).toEqual([]);
  expect(text).not.toContain('pull_request_target');
});

test("what runs a fork's code can only read, and has no secret", () => {
  const { preview, report } = workflow('review').jobs;
  expect(preview.if).toContain('head.repo.full_name == github.repository &&');
  for (const name of ['review', 'tree']) {
    expect(workflow(name).permissions).toEqual({ contents: 'read' });
  }
  const open = JSON.stringify([report, workflow('review').env, workflow('tree').jobs]);
  expect(open).not.toMatch(/secrets\.|"permissions"|"environment"/);
});

test("what can write runs none of the pull request's code", () => {
  const { on, jobs } = workflow('review-comment');
  expect(on.workflow_run.workflows).toEqual([workflow('review').name]);
  expect(JSON.stringify(jobs)).not.toMatch(/"(ref|repository)"|npm|npx|actions\/install/);
});

test('nothing cancels a running up, and none starts until stacks are named', () => {
  const { concurrency, jobs } = workflow('deploy');
  expect(concurrency).toBeUndefined();
  expect(jobs.up).toMatchObject({
    if: expect.stringContaining("vars.KEELSON_STACKS != '' &&"),
    strategy: { 'fail-fast': false },
    concurrency: { 'cancel-in-progress': false },
  });
});

test("Keelson's own CI can only read, and has no secret", () => {
  const text = contentsOf(path.join(ROOT, '.github'))['workflows/ci.yml']!;
  expect(parse(text).permissions).toEqual({ contents: 'read' });
  expect(JSON.stringify(parse(text).jobs)).not.toMatch(/secrets\.|"permissions"/);
  expect(text).not.toContain('pull_request_target');
});

test('every action is at a major whose action.yml declares node24', () => {
  const used = [...files, ...own].flatMap(stepsOf).flatMap(({ uses }) => uses ?? []);
  // Read `runs.using` at the new tag before you change this list.
  expect([...new Set(used)].filter((name) => !name.startsWith('./')).sort()).toEqual([
    'actions/checkout@v7',
    'actions/download-artifact@v8',
    'actions/setup-node@v7',
    'actions/upload-artifact@v7',
    'aws-actions/configure-aws-credentials@v6',
    'docker/setup-buildx-action@v4',
    'docker/setup-qemu-action@v4',
    'google-github-actions/auth@v3',
    'google-github-actions/setup-gcloud@v3',
    'pulumi/actions@v7',
  ]);
});

test.each([
  ['deploy', 'up'],
  ['review', 'preview'],
])("%s logs in to AWS before Pulumi runs, and no secret hides the role's keys", (name, job) => {
  const { permissions, steps } = workflow(name).jobs[job];
  const login = steps.findIndex((step) => step.with?.['aws-role'] === '${{ vars.AWS_ROLE_ARN }}');
  const pulumi = steps.slice(login).find(({ env }) => env?.STACK);
  expect([permissions['id-token'], steps[login].uses]).toEqual([
    'write',
    './.github/actions/cloud-login',
  ]);
  for (const key of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'])
    expect(pulumi.env[key]).toBe(`\${{ env.${key} || secrets.${key} }}`);
});

test('an image is pushed only from the default branch once it is named, or for a release', () => {
  const { on, jobs } = workflow('image');
  expect(Object.keys(on)).toEqual(['push', 'workflow_dispatch']);
  expect(jobs.push.if).toMatch(/^vars.KEELSON_IMAGE != '' && github.ref == .*default_branch\)$/);
  expect(own.find(({ name }) => name === 'Release').on).toEqual({
    release: { types: ['published'] },
  });
});
