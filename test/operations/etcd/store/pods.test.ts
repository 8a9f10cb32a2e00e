import type { EtcdPlan } from '../../../../charts/plans/etcd-plan';
import { parseStoreRequest } from '../../../../operations/etcd/store/formats';
import { PodMembers } from '../../../../operations/etcd/store/pod-members';
import { podSnapshotStores } from '../../../../operations/etcd/store/pod-snapshot-stores';
import { answerLine } from '../../../../operations/etcd/store/store-call';
import type { EtcdClusterSpec, SnapshotFolder } from '../../../../upstream/etcd/etcd-manifest';

const PLAN = {
  name: 'locks',
  namespace: 'shop',
  commandImage: 'keelson:1',
  etcdImage: 'etcd:v3.6.17',
  imagePull: { policy: 'Never', secrets: ['pull'] },
} as unknown as EtcdPlan;

const FOLDER: SnapshotFolder = {
  endpoint: 'http://store.test',
  bucket: 'backups',
  prefix: 'shop/locks',
  forcePathStyle: true,
  credentialsSecret: 'keys',
};

/** A cluster whose pods are in `phase` at once, and whose clock moves only in a sleep. */
function cluster(log: (container: string) => string, phase = 'Succeeded', earlier: any[] = []) {
  const seen = { created: [] as any[], deleted: [] as string[], selections: [] as unknown[] };
  let now = Date.parse('2026-01-01T12:00:00Z');
  const api: any = {
    list: async (_kind: unknown, selection: unknown) => (seen.selections.push(selection), earlier),
    get: async () => seen.created.at(-1),
    create: async (pod: any) => (seen.created.push({ ...pod, status: { phase } }), api.get()),
    delete: async (pod: any) => void seen.deleted.push(pod.metadata.name),
    logs: async (_pod: unknown, container: string) => log(container),
  };
  const clock = {
    now: () => new Date(now),
    sleep: async (seconds: number) => void (now += seconds * 1000),
  };
  const session = { api, clock, progress: () => {} };
  return { ...seen, store: podSnapshotStores(session)(PLAN, FOLDER), session };
}

const fromSecret = (variable: string, name: string, key = variable) => ({
  name: variable,
  valueFrom: { secretKeyRef: { name, key } },
});

describe('a call to the store', () => {
  const labels = { 'keelson.dev/etcd': 'locks', 'keelson.dev/task': 'store' };

  test("runs in a restricted pod of the command's image, which is then deleted", async () => {
    const value = { fault: 'it is missing' };
    const { store, created, deleted } = cluster(() => `a warning\n${answerLine({ value })}\n`);
    expect(await store.examine('nightly')).toEqual(value);

    const [pod] = created;
    expect(pod.metadata).toEqual({ name: deleted[0], namespace: 'shop', labels });
    expect(pod.spec).toMatchObject({
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
      imagePullSecrets: [{ name: 'pull' }],
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [
        {
          image: 'keelson:1',
          imagePullPolicy: 'Never',
          command: ['keelson', 'agent', 'store', expect.any(String)],
          env: [
            fromSecret('AWS_ACCESS_KEY_ID', 'keys'),
            fromSecret('AWS_SECRET_ACCESS_KEY', 'keys'),
          ],
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        },
      ],
    });
    expect(parseStoreRequest(pod.spec.containers[0].command[3])).toEqual({
      version: 1,
      folder: FOLDER,
      call: { method: 'examine', name: 'nightly' },
    });
  });

  test('keeps the kubelet from expanding a variable in its argument', async () => {
    const { store, created } = cluster(() => answerLine({}));
    await store.remove(['$(AWS_SECRET_ACCESS_KEY)']);
    expect(created[0].spec.containers[0].command[3]).toContain('"$$(AWS_SECRET_ACCESS_KEY)"');
  });

  test("throws the agent's failure", async () => {
    const failure = { reason: 'BadCredentials', detail: 'denied' } as const;
    const { store } = cluster(() => answerLine({ failure }), 'Failed');
    await expect(store.list()).rejects.toMatchObject(failure);
  });

  test('never takes a crash for an empty store', async () => {
    const { store } = cluster(() => 'out of memory\n', 'Failed');
    await expect(store.list()).rejects.toThrow(/^ArchiveUnreadable: .*\(out of memory\)/);
  });

  test('gives up on a pod that never starts, and deletes it', async () => {
    const { store, created, deleted } = cluster(() => '', 'Pending');
    await expect(store.list()).rejects.toThrow('ArchiveUnreadable: after 300 s');
    expect(deleted).toEqual([created[0].metadata.name]);
  });

  test('sweeps up abandoned pods, but none that a run may be waiting for', async () => {
    const { store, created, deleted, selections } = cluster(() => answerLine({}), 'Succeeded', [
      { metadata: { name: 'abandoned', creationTimestamp: '2026-01-01T10:00:00Z' } },
      { metadata: { name: 'recent', creationTimestamp: '2026-01-01T11:30:00Z' } },
    ]);
    await store.ensureBucket();
    expect(selections).toEqual([{ namespace: 'shop', labels }]);
    expect(deleted).toEqual(['abandoned', created[0].metadata.name]);
  });

  test('of a later format is refused by the agent', () => {
    const json = JSON.stringify({ version: 2, folder: FOLDER, call: { method: 'list' } });
    expect(() => parseStoreRequest(json)).toThrow(/version: .*use the image of the release/);
  });
});

describe('reading the members', () => {
  const LOGS: Record<string, string> = {
    'keys-0': '"Revision" : 9\n"Count" : 0\n',
    'hash-0': '"Revision" : 9\n"Hash" : 4000000000\n"HashRevision" : 7\n',
    'keys-1': '{"level":"warn"}\nError: required revision is a future revision\n',
  };

  async function read(spec: Partial<EtcdClusterSpec>) {
    const { session, created } = cluster((container) => LOGS[container] ?? '', 'Failed');
    const manifest: any = { metadata: { name: 'trial' }, spec };
    const readings = await new PodMembers(session).read(PLAN, manifest, ['one', 'two'], 7);
    return { readings, pod: created[0] };
  }

  test('gives each its own numbers or its own fault', async () => {
    expect((await read({})).readings).toEqual([
      { member: 'one', keys: 0, hash: 4000000000 },
      { member: 'two', fault: 'required revision is a future revision' },
    ]);
  });

  test('asks each member of the given cluster by name, without a shell', async () => {
    const { pod } = await read({});
    expect(pod.metadata.labels).toMatchObject({ 'keelson.dev/etcd': 'locks' });
    expect(pod.spec.containers).toEqual(
      ['one', 'one', 'two', 'two'].map((member) =>
        expect.objectContaining({
          image: 'etcd:v3.6.17',
          env: [],
          command: expect.arrayContaining([
            '/usr/local/bin/etcdctl',
            `--endpoints=http://${member}.trial.shop.svc:2379`,
            '--rev=7',
          ]),
        }),
      ),
    );
  });

  test("takes credentials from the manifest's Secrets, but not the server's key", async () => {
    const { pod } = await read({
      tls: {
        client: {
          serverSecretRef: { name: 'server' },
          operatorClientSecretRef: { name: 'client' },
        },
      },
      auth: { enabled: true, rootCredentialsSecretRef: { name: 'root' } },
    });
    const [{ command, env }] = pod.spec.containers;
    expect(command).toContain('--endpoints=https://one.trial.shop.svc:2379');
    expect(env).toEqual([
      { name: 'ETCDCTL_CACERT', value: '/tls/ca.crt' },
      { name: 'ETCDCTL_CERT', value: '/tls/tls.crt' },
      { name: 'ETCDCTL_KEY', value: '/tls/tls.key' },
      { name: 'ETCDCTL_USER', value: 'root' },
      fromSecret('ETCDCTL_PASSWORD', 'root', 'password'),
    ]);
    const file = (name: string, key: string) => ({ secret: { name, items: [{ key, path: key }] } });
    expect(pod.spec.volumes[0].projected.sources).toEqual([
      file('server', 'ca.crt'),
      file('client', 'tls.crt'),
      file('client', 'tls.key'),
    ]);
  });

  test('without TLS it has no projected volume, since GKE may refuse an empty one', async () => {
    const { spec } = (await read({})).pod;
    expect(
      [spec.volumes, ...spec.containers.map(({ volumeMounts }) => volumeMounts)].flat(),
    ).toEqual([]);
  });

  test('presents no certificate to a server that asks for none', async () => {
    const { pod } = await read({ tls: { client: { serverSecretRef: { name: 'server' } } } });
    expect(pod.spec.containers[0].env).toEqual([{ name: 'ETCDCTL_CACERT', value: '/tls/ca.crt' }]);
  });
});
