// In a process of its own, since a refusal ends a Pulumi program as an unhandled rejection.
import { run, succeeding } from '../support/process';
import { SMALL } from '../support/small-environment';

const PROGRAM = `
const pulumi = require('@pulumi/pulumi');
const { Environment } = require('keelson/pulumi');
const [settings, edit] = [JSON.parse(process.argv[1]), process.argv[2]];
process.on('unhandledRejection', (error) => { console.log(error.stack); process.exit(0); });
pulumi.runtime
  .setMocks({ newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) })
  .then(() => { eval(edit); new Environment('main', { settings }); });`;

beforeAll(() => succeeding(run(process.execPath, ['scripts/ensure-built.js'])));

test.each([
  [
    'a secret Output',
    'settings.stores.main.bucket = pulumi.secret("hunter2")',
    /^the Environment "main" has 1 problem:\n {2}stores.main.bucket: is a secret Output.*unsecret/,
  ],
  [
    'an Output that would name objects',
    'settings.databases.orders.namespace = pulumi.output("shop")',
    /databases.orders.namespace: is a Pulumi Output; .* so write this value out\n$/,
  ],
  [
    'an Output with a bad value',
    'settings.stores.main.bucket = pulumi.output("s3://backups")',
    /stores.main.bucket: "s3:\/\/backups".*use the bare name/,
  ],
  [
    'an Output for a bucket that Keelson would create',
    `settings.target = { kind: 'gke', context: 'c', project: 'shop-prod', location: 'eu' };
     settings.stores.main = { kind: 'gcs', bucket: pulumi.output('backups') }`,
    /stores.main.bucket: is an Output, so your program makes that bucket; set "external: true"/,
  ],
  [
    'an Output for a bucket that Keelson would create on EKS',
    `settings.target = { kind: 'eks', context: 'c', cluster: 'main', region: 'eu-west-1' };
     settings.stores.main = { kind: 's3', bucket: pulumi.output('backups') }`,
    /stores.main.bucket: is an Output, so your program makes that bucket; set "external: true"/,
  ],
  [
    'a variable that only Flux would fill in',
    `settings.gitops = { kind: 'flux', substitute: { BUCKET: 'backups' } };
     settings.stores.main.bucket = '\${BUCKET}'`,
    /stores.main.bucket: "\$\{BUCKET\}" holds a variable that only Flux fills in/,
  ],
])('%s is refused, with no stack trace', async (_, edit, message) => {
  const { stdout } = await run(process.execPath, ['-e', PROGRAM, JSON.stringify(SMALL), edit]);
  expect(stdout).toMatch(message);
  expect(stdout).not.toMatch(/hunter2|\n\s+at /);
});
