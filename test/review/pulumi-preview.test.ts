import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../core/problem';
import type { Change } from '../../review/change';
import { mergePreview } from '../../review/pulumi-preview/review-preview';
import { STEPS } from '../../stacks/pulumi/steps';
import { change } from '../support/changes';

/** Output of `pulumi preview --refresh --json` in the lab, cut to the parts that are read. */
const recorded = (name: string) =>
  JSON.parse(fs.readFileSync(path.join(__dirname, 'fixtures', `preview-${name}.json`), 'utf8'));

const lines = (changes: Change[]) => changes.map(({ risk, object }) => `${risk} ${object}`);
const added = (known: Change[], preview: unknown) =>
  mergePreview(known, preview).filter((one) => !known.includes(one));

const urn = (type: string, name: string) => `urn:pulumi:prod::keelson::${type}::${name}`;
const step = (op: string, type: string, name: string, before = {}, after = {}, paths = ['a']) => ({
  op,
  urn: urn(type, name),
  oldState: { inputs: before },
  newState: { inputs: after },
  detailedDiff: Object.fromEntries(paths.map((one) => [one, { kind: 'update' }])),
});
const risksOf = (known: Change[], ...steps: object[]) =>
  added(known, { steps }).map(({ risk }) => risk);

const BUCKET = 'gcp:storage/bucket:Bucket';
const GRANT = 'gcp:storage/bucketIAMMember:BucketIAMMember';
const VERSIONING = 'aws:s3/bucketVersioning:BucketVersioning';
const AWS_ACCESS = [
  'aws:iam/role:Role',
  'aws:iam/rolePolicy:RolePolicy',
  'aws:eks/podIdentityAssociation:PodIdentityAssociation',
];
const CLUSTER = 'kubernetes:postgresql.cnpg.io/v1:Cluster';

describe('after edits to both the file and the cluster', () => {
  const edit = (object: string, path: string) =>
    change({ environment: 'preview', object, fields: [{ path }] });
  const known = [
    edit('Cluster preview/orders', 'spec.postgresql.parameters.work_mem'),
    edit('Service preview/api', 'spec.ports[name=http].port'),
    edit('Deployment preview/api', 'spec.template.spec.containers[name=api].ports'),
  ];

  test('only drift and steps are added', () => {
    const found = added(known, recorded('drifted'));
    expect(lines(found)).toEqual([
      'restart Cluster preview/orders',
      'safe Step Restore database-orders',
      'safe Step Backup database-orders',
      'safe ScheduledBackup preview/orders-backup',
      'safe Step Ready database-orders',
    ]);
    expect(found.flatMap(({ fields }) => fields)).toEqual([
      { path: 'spec.enablePDB', before: true, after: false },
      { path: 'spec.resources.requests.cpu', before: '77m', after: '100m' },
    ]);
  });

  test('a field that the refresh found changed is drift even if the file changes it too', () => {
    const [found] = added([edit('Cluster preview/orders', 'spec')], recorded('drifted'));
    expect(found!.fields.map(({ path }) => path)).toEqual([
      'spec.enablePDB',
      'spec.resources.requests.cpu',
    ]);
  });

  test("another environment's diff explains nothing", () => {
    const merged = mergePreview(known, recorded('drifted'), 'staging');
    const staging = merged.filter(({ environment }) => environment === 'staging');
    expect(lines(staging)).toContain('not-assessed Service preview/api');
  });
});

test('a deletion that Pulumi refuses is both a loss and a refusal', () => {
  const found = mergePreview([], recorded('protected-removal'));
  expect(lines(found)).toEqual([
    'data-loss Cluster preview/orders',
    'refused Cluster preview/orders',
    'downtime Deployment preview/api',
    'downtime Service preview/api',
  ]);
  expect(found[1]!.message).toContain('because it is protected');
});

test('an accepted removal is not reported again, but a replacement behind a safe edit is', () => {
  const removal = change({ risk: 'data-loss', action: 'remove', accepted: true });
  expect(risksOf([removal], step('delete', CLUSTER, 'shop/orders'))).toEqual([]);
  const three = ['delete-replaced', 'replace', 'create-replacement'];
  const replacement = three.map((op) => step(op, CLUSTER, 'shop/orders'));
  expect(risksOf([change()], ...replacement)).toEqual(['data-loss']);
});

test.each([
  ['delete', BUCKET, 'data-loss'],
  ['replace', BUCKET, 'data-loss'],
  ['update', BUCKET, 'not-assessed'],
  ['create', BUCKET, 'safe'],
  ['delete', `my:component:Parent$${BUCKET}`, 'data-loss'],
  ['replace', 'gcp:kms/cryptoKey:CryptoKey', 'data-loss'],
  ['delete', GRANT, 'data-loss'],
  ['delete', 'gcp:serviceaccount/account:Account', 'data-loss'],
  ['replace', 'gcp:compute/firewall:Firewall', 'not-assessed'],
  ['delete', 'aws:s3/bucket:Bucket', 'data-loss'],
  ['replace', 'aws:s3/bucket:Bucket', 'data-loss'],
  ['create', VERSIONING, 'safe'],
  ['delete', VERSIONING, 'data-loss'],
  ['delete', 'kubernetes:rbac.authorization.k8s.io/v1:Role', 'not-assessed'],
  ['delete', 'kubernetes:core/v1:Namespace', 'data-loss'],
  ['replace', 'kubernetes:core/v1:PersistentVolumeClaim', 'data-loss'],
  ['delete', 'kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition', 'data-loss'],
  ['delete', 'kubernetes:core/v1:ConfigMap', 'not-assessed'],
])('to %s a %s is %s', (op, type, risk) => {
  expect(risksOf([], step(op, type, 'a'))).toEqual([risk]);
});

test.each([BUCKET, CLUSTER])('a %s that Pulumi only forgets is not lost', (type) => {
  const forgotten = { ...step('delete', type, 'a'), oldState: { retainOnDelete: true } };
  expect(risksOf([], forgotten)).toEqual(['safe']);
});

test('a grant may go with the store that it served, and not with just any edit to it', () => {
  const lost = step('delete', GRANT, 'shop/orders/backups/write');
  const store = change({ object: 'ObjectStore shop/orders', fields: [{ path: 'spec.wal' }] });
  expect(risksOf([{ ...store, action: 'remove' }], lost)).toEqual(['safe']);
  expect(risksOf([store], lost)).toEqual(['data-loss']);
});

test.each(AWS_ACCESS)('a %s may go only with the ServiceAccount that it served', (type) => {
  const account = change({ object: 'ServiceAccount shop/orders', action: 'remove' });
  expect(risksOf([account], step('delete', type, 'shop/orders'))).toEqual(['safe']);
  expect(risksOf([account], step('delete', type, 'shop/other'))).toEqual(['data-loss']);
  expect(risksOf([], step('replace', type, 'shop/orders'))).toEqual(['data-loss']);
});

test('to suspend versioning is a loss, and to enable it again is not', () => {
  const [on, off] = ['Enabled', 'Suspended'].map((status) => ({
    versioningConfiguration: { status },
  }));
  const paths = ['versioningConfiguration.status'];
  expect(risksOf([], step('update', VERSIONING, 'a', on, off, paths))).toEqual(['data-loss']);
  expect(risksOf([], step('update', VERSIONING, 'a', off, on, paths))).toEqual(['safe']);
});

test("an operator's upgrade is not drift, and hides none in our own objects", () => {
  const bundle = change({ object: 'Bundle cloudnative-pg' });
  const rolled = (after: object) =>
    step('update', 'kubernetes:apps/v1:Deployment', 'a/b', {}, after, ['spec.template']);
  const ours = { metadata: { labels: { 'keelson.dev/database': 'orders' } } };
  expect(risksOf([bundle], rolled({}))).toEqual(['safe']);
  expect(risksOf([bundle], rolled(ours))).toEqual(['restart']);
  expect(risksOf([], rolled({}))).toEqual(['restart']);
});

describe('a step', () => {
  const type = (name: string) => `pulumi-nodejs:dynamic/keelson:${name}`;
  const plan = (...history: object[]) => ({
    input: JSON.stringify({ namespace: 'shop', name: 'orders', history }),
  });

  test.each(Object.keys(STEPS))('%s is one line that says what it is for', (name) => {
    const [found] = added([], { steps: [step('create', type(name), 'a', {}, plan(), ['input'])] });
    expect(found).toMatchObject({ object: `Step ${name} a`, risk: 'safe', fields: [] });
    expect(found!.message).not.toMatch(/run it|history/);
  });

  test('that will restore says so, unless the diff has', () => {
    const switched = { generation: { cluster: 'orders-r1' }, change: { mode: 'switch' } };
    const pending = step('update', type('Restore'), 'a', plan({}), plan({}, switched));
    const unfinished = step('update', type('Restore'), 'a', plan({}), plan({}));
    expect(risksOf([], pending)).toEqual(['restore']);
    expect(risksOf([], unfinished)).toEqual(['restore']);
    expect(risksOf([change({ risk: 'restore' })], pending)).toEqual([]);
    const told = change({ risk: 'restore', object: 'Cluster shop/orders-r1' });
    expect(risksOf([told], pending, step('create', CLUSTER, 'shop/orders-r1'))).toEqual([]);
    const upgraded = plan({}, { change: { mode: 'upgrade' } });
    expect(risksOf([], step('update', type('Restore'), 'a', plan({}), upgraded))).toEqual(['safe']);
    const neighbour = change({ risk: 'restore', object: 'Cluster shop/orders2' });
    expect(risksOf([neighbour], pending)).toEqual(['restore']);
  });
});

test('no secret is shown, whether Pulumi masked it or not', () => {
  const SECRET = 'kubernetes:core/v1:Secret';
  const wrapped = { '4dabf18193072939515e22adb298388d': 'x', plaintext: 'hunter2' };
  const pod = { containers: [{ env: [{ name: 'A', value: 'hunter2' }] }] };
  const paths = ['containers', 'containers[0].env[0].value'];
  const merged = mergePreview([], {
    steps: [
      step('update', SECRET, 'a/b', { a: 'hunter2' }, { a: '[secret]' }),
      step('update', 'kubernetes:core/v1:Pod', 'a/b', pod, {}, paths),
      step('update', BUCKET, 'a', { a: { b: '[secret]' } }, { a: wrapped }, ['a', 'a.plaintext']),
      step('update', 'pulumi:providers:kubernetes', 'a', { a: 'hunter2' }),
    ],
    diagnostics: [
      { urn: urn(SECRET, 'a/b'), severity: 'error', message: 'invalid value hunter2' },
      { severity: 'error', message: 'cannot log in with [secret]' },
    ],
  });
  expect(merged).toHaveLength(5);
  expect(JSON.stringify(merged)).not.toMatch(/hunter2|\[secret\]/);
});

test('a preview that fails without a reason is still refused, and a warning is not', () => {
  const said = (severity: string) => ({ diagnostics: [{ severity, message: 'preview failed' }] });
  expect(lines(mergePreview([], said('error'), 'prod'))).toEqual(['refused Stack prod']);
  expect(mergePreview([], said('warning'), 'prod')).toEqual([]);
});

test.each([null, [], {}, { steps: 1 }, { steps: [{ op: 'delete', urn: 'a' }] }])(
  '%j is not taken for a preview',
  (input) => {
    expect(() => mergePreview([], input)).toThrow(UserError);
  },
);
