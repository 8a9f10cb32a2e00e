// The real Barman under the policies that Pulumi would create, with moto as S3 and IAM.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { render } from '../../charts/environment/render';
import { ARCHIVE_SCRIPT } from '../../operations/postgres/archive/archive-script';
import { PodArchives } from '../../operations/postgres/archive/pod-archives';
import { emptyCluster } from '../support/cluster/postgres/fixtures';
import { refusalOf, sessionOn } from '../support/cluster/session';
import { scratchFolder, succeeding } from '../support/process';
import { deployWithMocks } from '../support/pulumi-mocks';
import { DATABASE, environment } from '../support/refusals';
import { LocalAws } from './local-aws';
import { freePort, LocalPostgres } from './local-postgres';

const rendering = render(
  environment({
    target: { kind: 'eks', context: 'prod', cluster: 'main', region: 'eu-west-1' },
    stores: { main: { kind: 's3', bucket: 'backups' } },
    // Its folder starts with the name of the other's.
    databases: { 'orders-eu': DATABASE },
    replicas: { drill: { namespace: 'drills', intent: 'verify', source: { database: 'orders' } } },
  }),
);
const [WRITER, NEIGHBOUR, READER] = ['shop/orders', 'shop/orders-eu', 'drills/drill'];
const [OWN, OTHER] = ['s3://backups/prod/shop/orders', 's3://backups/prod/shop/orders-eu'];
const SEGMENT = '000000010000000000000001';
const REFUSED = { stderr: expect.stringMatching(/AccessDenied|Forbidden/) };

const folder = scratchFolder();
const segment = path.join(folder, SEGMENT);
const aws = new LocalAws(folder);

const barman = (account: string, command: string, ...args: string[]) =>
  aws.as(account, `barman-cloud-${command}`, ['--endpoint-url', aws.endpoint, ...args]);

function archivePod(account: string | undefined, url: string, server: string, change?: object) {
  const request = { servers: [server], change, url, options: ['--endpoint-url', aws.endpoint] };
  return aws.as(account, 'python3', ['-c', ARCHIVE_SCRIPT, JSON.stringify(request)]);
}

async function list(...args: Parameters<typeof archivePod>) {
  const { stdout } = await succeeding(archivePod(...args));
  return JSON.parse(stdout.replace(/^[^]*LISTINGS /, ''))[0];
}

/** One object at a time, since moto cannot limit a deletion of several to a folder. */
function deleteSegment(account: string, url: string, server: string) {
  const key = `${url.replace('s3://backups/', '')}/${server}/wals/${SEGMENT.slice(0, 16)}/${SEGMENT}`;
  const script =
    'import boto3, sys; boto3.client("s3").delete_object(Bucket="backups", Key=sys.argv[1])';
  return aws.as(account, 'python3', ['-c', script, key]);
}

beforeAll(async () => {
  fs.writeFileSync(segment, 'some WAL');
  await aws.start(await deployWithMocks(rendering));
  await succeeding(barman(WRITER, 'wal-archive', OWN, 'orders', segment));
  await succeeding(barman(NEIGHBOUR, 'wal-archive', OTHER, 'orders-eu', segment));
});
afterAll(async () => {
  await aws.stop();
  fs.rmSync(folder, { recursive: true });
});

const HOLDS_SEGMENT = { wal: [{ first: SEGMENT, last: SEGMENT }] };

test('the writer archives, lists and deletes WAL in its folder', async () => {
  await succeeding(barman(WRITER, 'check-wal-archive', OWN, 'orders-undo'));
  await succeeding(barman(WRITER, 'wal-archive', OWN, 'orders-undo', segment));
  expect(await list(WRITER, OWN, 'orders-undo')).toMatchObject(HOLDS_SEGMENT);
  await succeeding(deleteSegment(WRITER, OWN, 'orders-undo'));
  expect(await list(WRITER, OWN, 'orders-undo')).toMatchObject({ empty: true });
});

test('the writer takes a backup that the reader can restore, and that only the writer can delete', async () => {
  const postgres = new LocalPostgres('orders', '127.0.0.1', await freePort());
  await postgres.start();
  try {
    const { PGHOST, PGPORT, PGUSER } = postgres.env;
    const server = ['-h', PGHOST, '-p', PGPORT, '-U', PGUSER, '--immediate-checkpoint'];
    await succeeding(barman(WRITER, 'backup', ...server, OWN, 'based'));
  } finally {
    await postgres.stop();
  }
  const [{ id }] = (await list(READER, OWN, 'based')).backups;
  const restored = path.join(folder, 'restored');
  await succeeding(barman(READER, 'restore', OWN, 'based', id, restored));
  expect(fs.readFileSync(path.join(restored, 'PG_VERSION'), 'utf8')).toBe('17\n');

  expect(await barman(READER, 'backup-delete', '--backup-id', id, OWN, 'based')).toMatchObject(
    REFUSED,
  );
  expect((await list(WRITER, OWN, 'based')).backups).toMatchObject([{ id }]);
  await succeeding(barman(WRITER, 'backup-delete', '--backup-id', id, OWN, 'based'));
  expect(await list(WRITER, OWN, 'based')).toMatchObject({ empty: true });
});

test.each([WRITER, READER])(
  "%s can neither write, fetch nor delete in another database's folder",
  async (account) => {
    const fetched = path.join(folder, 'stolen');
    expect(await barman(account, 'wal-archive', OTHER, 'new', segment)).toMatchObject(REFUSED);
    expect(
      await barman(account, 'wal-restore', OTHER, 'orders-eu', SEGMENT, fetched),
    ).toMatchObject(REFUSED);
    expect(await deleteSegment(account, OTHER, 'orders-eu')).toMatchObject(REFUSED);
    expect(await list(NEIGHBOUR, OTHER, 'orders-eu')).toMatchObject({
      ...HOLDS_SEGMENT,
      neighbours: ['orders-eu'],
    });
  },
);

test('the reader fetches and lists, and can neither write nor delete', async () => {
  const fetched = path.join(folder, 'fetched');
  await succeeding(barman(READER, 'wal-restore', OWN, 'orders', SEGMENT, fetched));
  expect(fs.readFileSync(fetched, 'utf8')).toBe('some WAL');
  expect(await barman(READER, 'wal-archive', OWN, 'orders', segment)).toMatchObject(REFUSED);
  expect(await deleteSegment(READER, OWN, 'orders')).toMatchObject(REFUSED);
  expect(await list(READER, OWN, 'orders')).toMatchObject(HOLDS_SEGMENT);
});

test.each([
  ['was created before its association held', undefined],
  ['is refused by the agent', 'shop/unknown'],
])('what a pod prints that %s makes Keelson wait for Pod Identity', async (_, account) => {
  const { output: log } = await archivePod(account, OWN, 'orders');
  const k8s = emptyCluster();
  const session = sessionOn(k8s, async (_call, effect) => {
    for (const pod of k8s.api.list('Pod')) k8s.api.patch(pod, { status: { phase: 'Failed' }, log });
    return effect();
  });
  const archive = { objectStore: 'orders', serverName: 'orders' };
  expect(
    await refusalOf(new PodArchives(session).list(rendering.databases[0]!, [archive])),
  ).toContain('still waiting for Pod Identity');
});
