// The containers of a drill's pod, run as processes against a real S3 server.
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { proveInPod } from '../../operations/etcd/store/drill-pod';
import { clock } from '../../operations/runtime/clock';
import type { SnapshotRecord } from '../../operations/session/snapshot-store';
import { scratchFolders } from '../support/folders';
import { KEELSON, run, type Running } from '../support/process';
import {
  freePorts,
  type LocalEtcd,
  type LocalServer,
  S3_KEYS,
  startEtcd,
  startS3,
} from './local-servers';
import { storeSnapshot } from './stored-snapshot';

const scratch = scratchFolders();
const SECRETS: Record<string, Record<string, string>> = {
  keys: { AWS_ACCESS_KEY_ID: S3_KEYS.accessKey, AWS_SECRET_ACCESS_KEY: S3_KEYS.secretKey },
  root: { password: 'right' },
  other: { password: 'wrong' },
};
let s3: LocalServer;
let etcd: LocalEtcd;

beforeAll(async () => void (s3 = await startS3(scratch())));
afterAll(() => s3?.stop());
afterEach(() => etcd?.stop());

const folder = () => ({
  endpoint: s3.endpoint,
  bucket: 'snapshots',
  prefix: 'locks',
  forcePathStyle: true,
  credentialsSecret: 'keys',
});

async function snapshot(name: string, ...login: string[]): Promise<SnapshotRecord> {
  const file = path.join(scratch(), 'snapshot.db');
  await etcd.ctl([...login, 'snapshot', 'save', file]);
  return storeSnapshot(folder(), S3_KEYS, name, fs.readFileSync(file));
}

/** An API with one pod, whose folder and ports are moved to free ones. */
async function localPod(): Promise<any> {
  const [tmp, [client, peer]] = [scratch(), await freePorts(2)];
  const [started, statuses]: [Record<string, Running>, object[]] = [{}, []];
  const start = async ({ name, command: [program, ...args], env = [] }: any) => {
    const moved = args.map((text: string) =>
      text
        .replace('/tmp/', `${tmp}/`)
        .replace(':12379', `:${client}`)
        .replace(':12380', `:${peer}`),
    );
    const variables = env.map(
      ({ name, value, valueFrom: { secretKeyRef: at } = {} as any }: any) => [
        name,
        value ?? SECRETS[at.name]![at.key],
      ],
    );
    const local = program === 'keelson' ? KEELSON : `${path.basename(program)}-3.6`;
    const { code } = await (started[name] = run(local, moved, {
      env: Object.fromEntries(variables),
    }));
    statuses.push({ name, state: { terminated: { exitCode: code } } });
    return code;
  };
  let pod: object | undefined;
  return {
    list: async () => [],
    get: async () => pod,
    logs: async (_pod: unknown, container: string) => (await started[container]!).output,
    async create(manifest: any) {
      pod = { ...manifest, status: { phase: 'Running', containerStatuses: statuses } };
      for (const container of manifest.spec.initContainers) if (await start(container)) return pod;
      for (const container of manifest.spec.containers) void start(container);
      return pod;
    },
    async delete() {
      for (const { child } of Object.values(started)) child.kill('SIGKILL');
      await Promise.all(Object.values(started));
    },
  };
}

/** The last check, which says how far it got. */
async function drill(record: SnapshotRecord, rootSecret?: string): Promise<string> {
  const plan = { name: 'locks', commandImage: 'keelson', snapshots: { folder: folder() } };
  const session = { api: await localPod(), clock, progress: () => {} };
  const { name, result, detail } = (
    await proveInPod(session, plan as EtcdPlan, record, rootSecret)
  ).at(-1)!;
  return `${name} ${result}: ${detail}`;
}

test('the keys are counted at the recorded revision, even if compaction removed its change', async () => {
  etcd = await startEtcd(scratch());
  expect(await drill(await snapshot('empty'))).toContain(
    'passed: etcd serves 0 keys at revision 1',
  );
  for (const key of ['a', 'b', 'c']) await etcd.ctl(['put', key, 'value']);
  await etcd.ctl(['del', 'c']);
  await etcd.ctl(['compact', '--physical', '5']);
  const record = await snapshot('compacted');
  expect(await drill(record, 'root')).toBe(
    'keys passed: etcd serves 2 keys at revision 5, as recorded',
  );
  expect(await drill({ ...record, keys: 3 })).toMatch(/^keys failed: .* but 3 were recorded/);
  expect(await drill({ ...record, revision: 6 })).toMatch(/^keys failed: .* recorded revision, 6/);
  expect(await drill({ ...record, checksum: `sha256:${'0'.repeat(64)}` })).toBe(
    'snapshot failed: snapshot compacted changed since it was checked',
  );
});

test('with authentication, and the alarm of a full quota, it needs the password of its time', async () => {
  etcd = await startEtcd(scratch(), { flags: ['--quota-backend-bytes=3000000'] });
  await etcd.ctl(['user', 'add', 'root:right']);
  await etcd.ctl(['auth', 'enable']);
  const login = '--user=root:right';
  const fill = async () => {
    for (let key = 0; ; key++) await etcd.ctl([login, 'put', `${key}`], 'v'.repeat(500_000));
  };
  await expect(fill()).rejects.toThrow('database space exceeded');
  const record = await snapshot('full', login);
  expect(await drill(record, 'root')).toContain(`keys passed: etcd serves ${record.keys} keys`);
  expect(await drill(record, 'other')).toContain('keys failed: the password in Secret other');
  expect(await drill(record)).toContain('keys not-possible: the snapshot has authentication on');
});
