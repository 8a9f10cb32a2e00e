import { render } from 'keelson';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { secretValues } from '../../../operations/kubernetes/live-objects';
import {
  canopyIsDue,
  canopyPlans,
  provideCanopySnapshot,
} from '../../../operations/replicas/canopy-snapshot';
import { pgroServes } from '../../support/canopy';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { sessionOn } from '../../support/cluster/session';

const GROUP = '2222aaaa-2222-2222-2222-222222222222';
const SERVER = '33333333-3333-3333-3333-333333333333';
const OTHER = '44444444-4444-4444-4444-444444444444';
const TYPE = 'tamanu-postgres';
const PASSWORD = 'the password of the repository';
const ENTRY = {
  group_id: GROUP,
  server_id: SERVER,
  type: TYPE,
  bucket: 'backups',
  region: 'eu-west-1',
  prefix: '',
  snapshot_id: 'k1',
  snapshot_at: '2030-01-01T00:00:00Z',
  from_a_later_version: {},
};

/** By path: a status, text as it is, or JSON. */
let answers: Record<string, unknown>;
let posted: unknown[];
const canopy = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  if (request.method === 'POST') posted.push(JSON.parse(body));
  const known = request.headers.authorization === 'Bearer device';
  const answer = known ? (answers[request.url ?? ''] ?? 404) : 401;
  if (typeof answer === 'number') response.writeHead(answer).end();
  else response.end(typeof answer === 'string' ? answer : JSON.stringify(answer));
});
beforeAll(() => once(canopy.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => once(canopy.close(), 'close'));
beforeEach(() => {
  answers = { '/restore-worklist': [ENTRY], '/restore-credentials': { repo_password: PASSWORD } };
  posted = [];
});

function cluster(source: object = {}) {
  const url = `http://127.0.0.1:${(canopy.address() as AddressInfo).port}`;
  const replica = (from: object) => ({ namespace: 'copies', intent: 'verify', source: from });
  const rendering = render({
    name: 'prod',
    target: { kind: 'kubernetes', context: 'prod' },
    canopy: { url, secret: 'canopy' },
    replicaOperator: { mayDropSchemas: 'all' },
    replicas: {
      drill: replica({ canopy: { group: GROUP, type: TYPE, ...source } }),
      other: replica({ kopiaSecret: 'kopia' }),
    },
  });
  const [plan, ...more] = JSON.parse(JSON.stringify(canopyPlans(rendering)));
  expect(more).toEqual([]);

  const k8s = new FakeCluster();
  const server = k8s.api;
  const addSecret = (name: string, namespace: string, key: string, value: string) =>
    k8s.putSecret(`${namespace}/${name}`, { [key]: value });
  addSecret('canopy', 'keelson-sync', 'authorization', 'Bearer device');
  server.create(rendering.units.find(({ name }) => name === 'replica-drill')?.objects[0]);
  const writes: string[] = [];
  const session = sessionOn(k8s, async (call, effect) => {
    if (call.writes) writes.push(call.subresource ?? call.name.split(' ')[1]!);
    return effect();
  });
  const object = () => server.get('PostgresPhysicalReplica', 'drill', 'copies');
  return {
    server,
    writes,
    lines: session.lines,
    object,
    addSecret,
    secret: () => server.get('Secret', 'drill-canopy-creds', 'copies'),
    wanted: () => object().status?.canopyDesiredSnapshotId,
    due: () => canopyIsDue(session, plan),
    provide: () => provideCanopySnapshot(session, plan),
  };
}

test('the Secret is made, then the snapshot is named, and neither twice', async () => {
  const { due, provide, secret, wanted, writes, lines } = cluster();
  expect(await due()).toBe(true);
  expect([writes, posted]).toEqual([[], []]);
  await provide();
  expect(secretValues(secret())).toEqual({
    bucket: 'backups',
    region: 'eu-west-1',
    prefix: '',
    repositoryPassword: PASSWORD,
    accessKeyId: 'PROXY_DUMMY_ACCESS_KEY',
    secretAccessKey: 'PROXY_DUMMY_SECRET_KEY',
  });
  expect(wanted()).toBe('k1');
  expect(await due()).toBe(false);
  await provide();
  expect(writes).toEqual(['Secret', 'status']);
  expect(posted).toEqual([{ group: GROUP, type: TYPE }]);
  expect(lines.join()).not.toContain(PASSWORD);
});

test('a new snapshot is due, and brings the current password', async () => {
  const { due, provide, secret, wanted } = cluster();
  await provide();
  answers['/restore-worklist'] = [{ ...ENTRY, snapshot_id: 'k2' }];
  answers['/restore-credentials'] = { repo_password: 'rotated' };
  expect(await due()).toBe(true);
  await provide();
  expect([wanted(), secretValues(secret()).repositoryPassword]).toEqual(['k2', 'rotated']);
});

test('the Secret comes back when lost, follows the bucket, and goes with the replica', async () => {
  const { due, provide, secret, server, object, writes } = cluster();
  await provide();
  server.delete(secret());
  expect(await due()).toBe(true);
  await provide();
  answers['/restore-worklist'] = [{ ...ENTRY, bucket: 'moved' }];
  await provide();
  expect(secretValues(secret()).bucket).toBe('moved');
  expect(writes).toEqual(['Secret', 'status', 'Secret', 'Secret']);
  server.delete(object());
  server.collectGarbage();
  expect(secret()).toBeUndefined();
});

test("someone else's Secret is left as it is", async () => {
  const { addSecret, provide, due, writes } = cluster();
  addSecret('drill-canopy-creds', 'copies', 'bucket', 'theirs');
  await provide();
  expect([writes, posted, await due()]).toEqual([['status'], [], false]);
});

test.each([
  ['the first of the', [{ ...ENTRY, snapshot_id: null, snapshot_at: null }]],
  ["canopy's worklist", []],
  [
    "canopy's worklist",
    [
      { ...ENTRY, type: 'files' },
      { ...ENTRY, group_id: OTHER },
    ],
  ],
])('it waits for %s', async (what, worklist) => {
  const { due, provide, writes, lines } = cluster();
  answers['/restore-worklist'] = worklist;
  await provide();
  expect(lines).toEqual([expect.stringContaining(`drill waits for ${what}`)]);
  expect([writes, await due()]).toEqual([[], false]);
});

test('it waits for backups that are not ready, and for an object not yet applied', async () => {
  const { due, provide, writes, lines, server, object } = cluster();
  answers['/restore-credentials'] = 409;
  await provide();
  server.delete(object());
  await provide();
  expect(lines).toEqual([expect.stringContaining('ready'), expect.stringContaining('applied')]);
  expect([writes, await due()]).toEqual([[], true]);
});

test('of several servers one must be named; of its entries the newest counts', async () => {
  answers['/restore-worklist'] = [
    { ...ENTRY, server_id: OTHER, snapshot_id: 'theirs', snapshot_at: '2031-01-01T00:00:00Z' },
    { ...ENTRY, snapshot_id: null, snapshot_at: null },
    ENTRY,
    { ...ENTRY, snapshot_id: 'k2', snapshot_at: '2030-01-02T00:00:00Z' },
  ];
  const unnamed = cluster();
  await expect(unnamed.provide()).rejects.toThrow(`set "server" to one of "${SERVER}", "${OTHER}"`);
  expect(unnamed.writes).toEqual([]);
  const named = cluster({ server: SERVER, group: GROUP.toUpperCase() });
  await named.provide();
  expect(named.wanted()).toBe('k2');
});

test('an entry may name its server by machine_id alone', async () => {
  answers['/restore-worklist'] = [{ ...ENTRY, server_id: undefined, machine_id: SERVER }];
  const { provide, wanted } = cluster({ server: SERVER });
  await provide();
  expect(wanted()).toBe('k1');
});

describe.each([
  [{ redaction_manifest_url: 'https://example.org/masks.json' }, 'demands redaction'],
  [{ anonymise: true }, 'sets the parameter "anonymise"'],
])('beside an entry with %j', (params, reason) => {
  const demand = () => (answers['/restore-worklist'] = [ENTRY, { ...ENTRY, params }]);

  test('pgro gets neither the password nor a snapshot', async () => {
    const { due, provide, writes } = cluster();
    demand();
    await expect(provide()).rejects.toThrow(reason);
    expect([writes, posted, await due()]).toEqual([[], [], true]);
  });

  test('a copy that serves is taken out of its Service until the demand goes', async () => {
    const { due, provide, server, object } = cluster();
    await provide();
    const { reached } = pgroServes(server, 'drill', 'copies');
    demand();
    expect(await due()).toBe(true);
    await expect(provide()).rejects.toThrow(reason);
    expect(server.list('Pod')).toEqual([]);
    pgroServes(server, 'drill', 'copies');
    expect([reached(), object()]).toEqual([0, expect.anything()]);
    answers['/restore-worklist'] = [];
    await provide();
    expect(reached()).toBe(0);
    answers['/restore-worklist'] = [ENTRY];
    expect(await due()).toBe(true);
    await provide();
    expect([reached(), await due()]).toEqual([1, false]);
  });
});

test("another server's demand, and a migration test beside it, do not stop a replica", async () => {
  answers['/restore-worklist'] = [
    { ...ENTRY, server_id: OTHER, params: { redaction_manifest_url: 'https://example.org' } },
    { ...ENTRY, target_version: '2.1.0', params: { redaction_manifest_url: null } },
  ];
  const { provide, wanted } = cluster({ server: SERVER });
  await provide();
  expect(wanted()).toBe('k1');
});

test.each([
  [502, 'answered 502'],
  ['<html>', 'is not the expected JSON'],
  [[{ ...ENTRY, bucket: null }], 'has no valid "bucket"'],
])('the unreadable worklist %j changes nothing', async (answer, reason) => {
  const { due, provide, writes, lines } = cluster();
  answers['/restore-worklist'] = answer;
  await expect(provide()).rejects.toThrow(reason);
  expect([writes, await due()]).toEqual([[], false]);
  expect(lines).toEqual([expect.stringContaining(reason)]);
});

test.each([403, `{"repo_password": ${PASSWORD}`])(
  'credentials that fail with %j start no restore, and are not quoted',
  async (answer) => {
    const { provide, writes } = cluster();
    answers['/restore-credentials'] = answer;
    const error = await provide().catch(String);
    expect(error).toMatch(/answered 403|is not the expected JSON/);
    expect(error).not.toContain('the pass');
    expect(writes).toEqual([]);
  },
);
