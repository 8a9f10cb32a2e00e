import * as path from 'node:path';
import { parse } from 'yaml';
import { contentsOf } from '../support/folders';
import { ROOT } from '../support/process';

const files = Object.entries(contentsOf(path.join(ROOT, 'templates/github')))
  .filter(([name]) => name.endsWith('.yml'))
  .map(([name, text]) => ({ file: name, text, ...parse(text) }));
const workflow = (name: string) => files.find(({ file }) => file === `workflows/${name}.yml`);

test.each(files)('$file puts no expression into a script', ({ text, jobs, runs }) => {
  const steps = Object.values<any>(jobs ?? { runs }).flatMap((job) => job.steps);
  expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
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

test("Keelson's own workflow can only read, and has no secret", () => {
  const text = contentsOf(path.join(ROOT, '.github'))['workflows/ci.yml']!;
  expect(parse(text).permissions).toEqual({ contents: 'read' });
  expect(JSON.stringify(parse(text).jobs)).not.toMatch(/secrets\.|"permissions"/);
  expect(text).not.toContain('pull_request_target');
});
