// One cluster's story with the real operator: each test starts where the one before it ended.
import type { EnvironmentFile } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { render } from '../../charts/environment/render';
import { s3Client } from '../../operations/etcd/store/s3-client';
import { secretValues } from '../../operations/kubernetes/live-objects';
import { succeeding } from '../support/process';
import { startEtcd } from '../upstream/local-servers';
import { storeSnapshot } from '../upstream/stored-snapshot';
import { eventually, get, IN_LAB, items, kubectl, storeShell } from './support/cluster';
import {
  createCertificate,
  ETCD_PLATFORM,
  etcdctl,
  HAS_ETCD_OPERATOR,
  installEtcdOperator,
  runDrillJob,
  voters,
} from './support/etcd';
import { guardRefusal, removeGuards } from './support/guards';
import { Project } from './support/project';

const HOME = 'etcd-home';
const AWAY = 'etcd-away';
const STORE = 'etcd-store';
const NEVER = '0 0 29 2 *';

type Etcd = NonNullable<EnvironmentFile['etcd']>[string];
const small = { namespace: HOME, version: '3.6.17', storage: '1Gi' };
const backup = { strategy: 'nightly', parameters: { team: 'infra' }, schedule: NEVER, keep: 10 };
const NO_OPTIONS = { EtcdCluster: { spec: { options: null } } };
const restores: NonNullable<Etcd['restores']> = [];
const coord: Etcd = { ...small, members: 3, backup, restores, overrides: NO_OPTIONS };
const environment: EnvironmentFile = {
  ...ETCD_PLATFORM,
  name: 'etcd',
  etcdOperator: { external: true },
  stores: { main: { kind: 'in-cluster', namespace: STORE } },
  etcdStrategies: {
    nightly: {
      store: 'main',
      s3: { key: '{{ .Parameters.team }}/{{ .Application.metadata.name }}' },
    },
  },
  etcd: { coord },
};

(HAS_ETCD_OPERATOR ? describe : describe.skip)('etcd with its real operator', () => {
  let project: Project;
  const taken: Record<string, string> = {};

  const put = async (key: string, value: string) =>
    etcdctl(
      HOME,
      (await voters(HOME, 'coord'))[0]!,
      `--endpoints=coord-voters.${HOME}.svc:2379`,
      'put',
      key,
      value,
    );
  /** What each member itself holds. */
  const values = async (namespace = HOME, cluster = 'coord') => {
    const read = (pod: string) =>
      etcdctl(namespace, pod, 'get', '', '--prefix', '--print-value-only', '--consistency=s');
    return (await Promise.all((await voters(namespace, cluster)).map(read))).map((text) =>
      text.replaceAll('\n', ' '),
    );
  };
  const revision = async (namespace = HOME, cluster = 'coord'): Promise<number> => {
    const [pod] = await voters(namespace, cluster);
    return JSON.parse(await etcdctl(namespace, pod!, 'get', 'a', '-w', 'json')).header.revision;
  };
  const members = () => items(HOME, 'pods', '-l', 'app.kubernetes.io/instance=coord');
  const json = async (command: string, name = 'coord') =>
    JSON.parse((await succeeding(project.keelson(command, [name, '--format', 'json']))).stdout);
  const up = () => {
    project.write(environment);
    return project.up();
  };

  beforeAll(async () => {
    project = new Project('etcd', environment);
    await installEtcdOperator();
    await project.initStack();
    await up();
  });
  afterAll(async () => {
    project.remove();
    await removeGuards(HOME, AWAY, STORE);
    await kubectl(['delete', 'namespace', HOME, AWAY, STORE, '--ignore-not-found', '--wait=false']);
  });

  test("snapshots are taken on demand, and by the schedule under the CronJob's own account", async () => {
    await put('a', 'one');
    taken.demanded = (await json('backup')).snapshot.name;
    await put('a', 'two');
    await put('b', 'bee');

    const schedule = async (cron: string) => {
      coord.backup = { ...backup, schedule: cron };
      await up();
    };
    await schedule('* * * * *');
    const scheduled = await eventually('the schedule takes one', async () =>
      (await json('backups')).snapshots.find(({ keys }: any) => keys === 2),
    );
    await schedule(NEVER);
    taken.scheduled = scheduled.name;
    expect(scheduled).toMatchObject({
      uri: `s3://backups/infra/coord/${scheduled.name}.db`,
      checksum: expect.stringMatching(/^sha256:[0-9a-f]{64}$/),
      etcdVersion: '3.6.17',
    });
  });

  test('members that were made without compaction get it, and keep their volumes', async () => {
    const flags = async () =>
      (await members()).map(({ spec }) =>
        spec.containers[0].command.filter((flag: string) => flag.includes('compaction-retention')),
      );
    const claims = async () => (await items(HOME, 'pvc')).map(({ metadata }) => metadata.uid);
    const before = await claims();
    expect(await flags()).toEqual([[], [], []]);
    delete coord.overrides;
    await up();
    expect(await flags()).toEqual(Array(3).fill(['--auto-compaction-retention=1h']));
    expect(await claims()).toEqual(before);
    expect(await values()).toEqual(Array(3).fill('two bee'));
  });

  test('a missing snapshot is refused, and nothing is touched', async () => {
    await put('a', 'three');
    const { code, stderr } = await project.keelson('restore', [
      'coord',
      '--yes',
      '--backup',
      'coord-none',
    ]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('BadSnapshot')]);
    expect(await values()).toEqual(Array(3).fill('three bee'));
  });

  test('pulumi up restores the first at a higher revision, tells a watcher, and retains the volumes', async () => {
    const claims = await items(HOME, 'pvc');
    const before = await revision();
    restores.push({ id: 'first', to: { snapshot: taken.demanded! } });
    await up();
    expect(await revision()).toBeGreaterThan(before);
    const [pod] = await voters(HOME, 'coord');
    const resume = ['watch', '--prefix', '', `--rev=${before + 1}`];
    await expect(
      etcdctl(HOME, pod!, `--endpoints=coord-voters.${HOME}.svc:2379`, ...resume),
    ).rejects.toThrow('required revision has been compacted');
    expect(await values()).toEqual(Array(3).fill('one'));
    for (const { spec } of claims) {
      expect((await get(HOME, 'pv', spec.volumeName)).status.phase).toBe('Released');
    }
    await project.expectNoChanges();
  });

  test('the command restores the second though killed twice, and lets no client in early', async () => {
    const flags = ['coord', '--yes', '--backup', taken.scheduled!, '--id', 'second'];
    const before = await revision();
    const killAt = async (line: string) => {
      const doomed = project.keelson('restore', flags);
      doomed.child.stderr!.on(
        'data',
        () => doomed.soFar().includes(line) && doomed.child.kill('SIGKILL'),
      );
      expect((await doomed).code).toBeNull();
    };
    await killAt('deleting EtcdCluster coord\n');
    await killAt('] verify: ');
    const slices = await items(
      HOME,
      'endpointslices',
      '-l',
      'kubernetes.io/service-name=coord-voters',
    );
    expect(slices.flatMap(({ endpoints }) => endpoints ?? [])).toEqual([]);
    expect((await members()).map(({ status }) => status.phase)).toEqual(Array(3).fill('Running'));
    expect((await succeeding(project.keelson('restore', flags))).stdout).toContain(
      "{ id: 'second'",
    );
    expect(await values()).toEqual(Array(3).fill('two bee'));
    expect(await revision()).toBeGreaterThan(before);
    await put('b', 'bee');
    expect((await project.tryUp()).output).toContain('HistoryRewritten');
    restores.push({ id: 'second', to: { snapshot: taken.scheduled! } });
  });

  test('a copy in another namespace has the values of its snapshot', async () => {
    const copyOf = { etcd: 'coord', to: { snapshot: taken.demanded! } };
    environment.etcd!.twin = { ...small, namespace: AWAY, members: 1, backup: false, copyOf };
    await up();
    expect(await values(AWAY, 'twin')).toEqual(['one']);
    expect(await values()).toEqual(Array(3).fill('two bee'));
    await project.expectNoChanges();
  });

  test('a single member compacts once the printed command has restarted it', async () => {
    environment.etcd!.twin!.options = { autoCompactionRetention: '2s' };
    const [, name] = /run "keelson rollout etcd (\w+)"/.exec((await up()).output)!;
    await succeeding(project.keelson('rollout', [name!, '--yes']));
    const [pod] = await voters(AWAY, 'twin');
    const first = await revision(AWAY, 'twin');
    await etcdctl(AWAY, pod!, 'put', 'a', 'one');
    await eventually('the first revision is compacted', () =>
      etcdctl(AWAY, pod!, 'get', 'a', `--rev=${first}`).then(
        () => false,
        (error) => error.message.includes('compacted'),
      ),
    );
    expect(await values(AWAY, 'twin')).toEqual(['one']);
  });

  test('retention keeps the newest snapshot and those that restores name', async () => {
    coord.backup = { ...backup, keep: 1 };
    project.write(environment);
    const newest = (await json('backup')).snapshot.name;
    const { snapshots, restores: records } = await json('backups');
    const safeties = records.flatMap(({ safety }: any) => safety ?? []);
    const wanted = [taken.demanded, taken.scheduled, ...safeties, newest];
    expect(snapshots.map(({ name }: any) => name)).toEqual(wanted);
    expect(
      (await storeShell(STORE, 'main', 'fs.ls /buckets/backups/infra/coord')).match(/\.db/g),
    ).toHaveLength(5);
  });

  test('a cluster that is gone is not started again, but the printed entry brings it back', async () => {
    expect(await guardRefusal('-n', HOME, 'etcdcluster/coord')).toContain('on etcd.coord');
    const before = await revision();
    await removeGuards(HOME);
    await kubectl([
      '-n',
      HOME,
      'delete',
      'etcdcluster/coord',
      'configmap/coord-etcd-restores',
      '--cascade=foreground',
    ]);
    const { output } = await project.tryUp();
    expect(output).toContain('replaying restore "second" would bring back old data');
    const [, id, snapshot] = /\{ id: '(recover-[^']+)', to: \{ snapshot: '([^']+)'/.exec(output)!;
    restores.push({ id: id!, to: { snapshot: snapshot! } });
    await up();
    expect(await revision()).toBeGreaterThan(before);
    expect(await values()).toEqual(Array(3).fill('two bee'));
  });

  test('a cluster with TLS and authentication is rehearsed, restored and verified', async () => {
    await createCertificate(HOME, 'locked', project.folder);
    const tls = {
      kind: 'secrets',
      serverSecret: 'locked-tls',
      operatorClientSecret: 'locked-tls',
      peerSecret: 'locked-tls',
    } as const;
    const password = 'not-a-secret';
    await kubectl([
      '-n',
      HOME,
      'create',
      'secret',
      'generic',
      'locked-root',
      `--from-literal=password=${password}`,
    ]);
    const auth = { rootPassword: { secret: 'locked-root' } };
    environment.etcd!.locked = { ...small, members: 3, tls, auth, backup, drill: true };
    await up();

    const at = '/etc/etcd/tls/client';
    const login = [
      '--endpoints=https://localhost:2379',
      `--cacert=${at}/ca.crt`,
      `--cert=${at}/tls.crt`,
      `--key=${at}/tls.key`,
      `--user=root:${password}`,
    ];
    const asRoot = async (...args: string[]) =>
      etcdctl(HOME, (await voters(HOME, 'locked'))[0]!, ...login, ...args);
    await asRoot('put', 'key', 'kept');
    expect((await json('backup', 'locked')).snapshot.auth).toBe(true);
    await asRoot('put', 'key', 'mistake');
    await succeeding(project.keelson('restore', ['locked', '--yes', '--to', 'latest']));
    expect(await asRoot('get', 'key', '--print-value-only')).toBe('kept');
  });

  test("its CronJob drills its newest snapshot, with root's password", async () => {
    const { name } = (await json('backups', 'locked')).snapshots.at(-1);
    const { succeeded, timed } = await runDrillJob(HOME, 'locked');
    expect([succeeded, timed]).toMatchObject([true, { outcome: 'passed', backup: name }]);
  });
});

// Only the lab has an etcd to make the snapshot with, and a route to the store.
(IN_LAB ? describe : describe.skip)('a drill, which needs no operator', () => {
  const namespace = 'etcd-drill';
  const NAME = 'coord-20261224-020000-4f1a';
  const store: EnvironmentFile = {
    ...ETCD_PLATFORM,
    name: 'drill',
    admissionPolicy: false,
    networkPolicies: {},
    stores: { main: { kind: 'in-cluster', namespace, protect: false } },
  };
  let project: Project;

  beforeAll(() => void (project = new Project('drill', store)));
  afterAll(async () => {
    project.remove();
    await kubectl(['delete', 'namespace', namespace, '--ignore-not-found', '--wait=false']);
  });

  test('a sound snapshot passes, and with one bit changed it fails and is named', async () => {
    const whole: EnvironmentFile = {
      ...store,
      etcdStrategies: { nightly: { store: 'main' } },
      etcd: { coord: { ...small, namespace, backup, drill: true } },
    };
    const { units, etcd } = render(whole);
    const items = [
      ...units.filter(({ name }) => name === 'store-main').flatMap(({ objects }) => objects),
      ...etcd[0]!.objects.filter(({ metadata }) => metadata.name === 'coord-etcd-drills'),
    ];
    await kubectl(['create', 'namespace', namespace]);
    await succeeding(project.keelson('secrets'));
    await kubectl(['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

    const file = path.join(project.folder, 'snapshot.db');
    const source = await startEtcd(path.join(project.folder, 'data'));
    try {
      await source.ctl(['put', 'key', 'precious']);
      await source.ctl(['snapshot', 'save', file]);
    } finally {
      await source.stop();
    }
    const bytes = fs.readFileSync(file);
    const planned = etcd[0]!.snapshots!.folder;
    const { clusterIP } = (await get(namespace, 'service', 'main')).spec;
    const folder = {
      ...planned,
      endpoint: `http://${clusterIP}:${new URL(planned.endpoint).port}`,
    };
    const secret = secretValues(await get(namespace, 'secret', folder.credentialsSecret));
    const keys = { accessKey: secret.AWS_ACCESS_KEY_ID!, secretKey: secret.AWS_SECRET_ACCESS_KEY! };
    await eventually('the store takes it', () => storeSnapshot(folder, keys, NAME, bytes));

    expect(await runDrillJob(namespace, 'coord')).toMatchObject({
      succeeded: true,
      last: { outcome: 'passed', backup: NAME, bytes: bytes.length, reached: { revision: 2 } },
    });
    project.write(whole);
    expect((await succeeding(project.keelson('drill', ['coord']))).stdout).toContain(
      `The drill of coord, backup ${NAME} passed.`,
    );
    bytes[bytes.indexOf('precious')]! ^= 1;
    await s3Client(folder, keys).putObject(folder.bucket, `${folder.prefix}/${NAME}.db`, bytes);
    const { succeeded, last } = await runDrillJob(namespace, 'coord');
    expect([succeeded, last.outcome]).toEqual([false, 'failed']);
    expect(last.checks[0].detail).toContain(`${NAME}.db is damaged`);
    expect(
      await storeShell(namespace, 'main', `fs.ls /buckets/${folder.bucket}/${folder.prefix}`),
    ).toContain(last.id);
    expect(await project.keelson('drill', ['coord'])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining(`${NAME}.db is damaged`),
    });
  });
});
