import { archivePod } from '../../../../operations/postgres/archive/archive-pod';
import { render } from '../../../../charts/environment/render';
import { PodArchives } from '../../../../operations/postgres/archive/pod-archives';
import { emptyCluster, PLAIN } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, sessionOn } from '../../../support/cluster/session';
import { environment } from '../../../support/refusals';

const ARCHIVE = { objectStore: 'orders', serverName: 'orders' };
const LISTING = { serverName: 'orders', empty: false, backups: [], wal: [], neighbours: [] };
const LISTED = `a warning\nLISTINGS ${JSON.stringify([{ ...LISTING, history: null }])}\n`;

const MESH = { name: 'istio-proxy', state: { running: {} } };

/** A store whose reading pod ends with this log. */
function storeSaying(log: string) {
  const k8s = emptyCluster();
  const session = sessionOn(k8s, async (call, effect) => {
    for (const pod of call.name === 'sleep' ? k8s.api.list('Pod') : [])
      k8s.api.patch(pod, { status: { phase: log === LISTED ? 'Succeeded' : 'Failed' }, log });
    return effect();
  });
  return { k8s, archives: new PodArchives(session) };
}

test("the listing comes from a pod's log, and the pod is removed", async () => {
  const { k8s, archives } = storeSaying(LISTED);
  expect(await archives.list(PLAIN.plan, [ARCHIVE])).toStrictEqual([LISTING]);
  expect(k8s.api.list('Pod')).toEqual([]);
});

test.each([
  ['BadCredentials', 'An error occurred (InvalidAccessKeyId)'],
  ['ArchiveUnreadable', 'the store cannot be reached'],
])('a store that cannot be read is %s, and never empty', async (reason, line) => {
  const { archives } = storeSaying(`Traceback\n${line}\n`);
  const message = await refusalOf(archives.list(PLAIN.plan, [ARCHIVE]));
  expect(message).toMatch(new RegExp(`^${reason}: s3://backups/prod/shop/orders `));
  expect(message).toContain(line);
});

test.each([
  [{ s3Credentials: { inheritFromIAMRole: true } }, []],
  [{ googleCredentials: { gkeEnvironment: true } }, []],
  [
    { googleCredentials: { applicationCredentials: { name: 'key', key: 'json' } } },
    ['credentials'],
  ],
])('with %j the pod has no empty projected volume, which GKE may refuse', (access, projected) => {
  const store: any = { spec: { configuration: { destinationPath: 'gs://a', ...access } } };
  const { volumes, containers }: any = archivePod(PLAIN.plan, 'pod', store, '', {}).spec;
  for (const list of [volumes, containers[0].volumeMounts])
    expect(list.map(({ name }) => name)).toEqual(['tmp', ...projected]);
});

test('erasing fails when files remain', async () => {
  const { archives } = storeSaying(LISTED);
  expect(await refusalOf(archives.erase(PLAIN.plan, ARCHIVE))).toContain('files remain in orders');
});

test("the log is read once the container has ended, and not before, whatever the phase and a mesh's proxy", async () => {
  const k8s = emptyCluster();
  const moments = [
    { state: { running: {} }, log: 'a warning\n' },
    { state: { running: {} }, log: 'a warning\n' },
    { state: { running: null, terminated: { exitCode: 0 } }, log: LISTED },
  ];
  const session = sessionOn(k8s, async (call, effect) => {
    if (call.name === 'sleep') {
      const { state, log } = moments.shift()!;
      const status = { phase: 'Running', containerStatuses: [{ name: 'archive', state }, MESH] };
      k8s.api.patch(k8s.api.list('Pod')[0]!, { status, log });
    }
    return effect();
  });
  expect(await new PodArchives(session).list(PLAIN.plan, [ARCHIVE])).toStrictEqual([LISTING]);
  expect(moments).toEqual([]);
});

test("a pod whose Secret does not exist is given up long before a slow one's five minutes", async () => {
  const k8s = emptyCluster();
  const waiting = { reason: 'CreateContainerConfigError', message: 'secret "s3-keys" not found' };
  const session = sessionOn(k8s, async (call, effect) => {
    for (const pod of call.name === 'sleep' ? k8s.api.list('Pod') : [])
      k8s.api.patch(pod, {
        status: { containerStatuses: [{ name: 'archive', state: { waiting } }] },
      });
    return effect();
  });
  const started = k8s.now;
  expect(await refusalOf(new PodArchives(session).list(PLAIN.plan, [ARCHIVE]))).toContain(
    'secret "s3-keys" not found; provide that',
  );
  expect(k8s.now - started).toBeLessThan(60_000);
  expect(k8s.api.list('Pod')).toEqual([]);
});

test('a Secret that the kubelet misses for a moment, after a slow start, is waited for', async () => {
  const k8s = emptyCluster();
  const started = k8s.now;
  const session = sessionOn(k8s, async (call, effect) => {
    const seconds = (k8s.now - started) / 1000;
    const message = seconds < 60 ? 'pulling' : 'secret "s3-keys" not found';
    const state = { waiting: seconds < 70 ? { message } : null };
    const status = {
      phase: seconds < 70 ? 'Pending' : 'Succeeded',
      containerStatuses: [{ state }],
    };
    for (const pod of call.name === 'sleep' ? k8s.api.list('Pod') : [])
      k8s.api.patch(pod, { status, log: LISTED });
    return effect();
  });
  expect(await new PodArchives(session).list(PLAIN.plan, [ARCHIVE])).toStrictEqual([LISTING]);
});

describe('with Pod Identity', () => {
  const target = { kind: 'eks', context: 'c', cluster: 'main', region: 'eu-west-1' };
  const planWith = (store: object) =>
    render(environment({ target, stores: { main: { kind: 's3', bucket: 'backups', ...store } } }))
      .databases[0]!;
  const NO_ROLE = 'botocore.exceptions.NoCredentialsError: Unable to locate credentials';

  /** Only a pod that is created after so many seconds gets its role. */
  function holdingAfter(seconds: number, refusal = NO_ROLE) {
    const k8s = emptyCluster();
    const started = k8s.now;
    const logs = new Map<string, string>();
    const session = sessionOn(k8s, async (call, effect) => {
      for (const pod of call.name === 'sleep' ? k8s.api.list('Pod') : []) {
        const log = k8s.now - started >= seconds * 1000 ? LISTED : refusal;
        logs.set(pod.metadata.name, log);
        k8s.api.patch(pod, { status: { phase: log === LISTED ? 'Succeeded' : 'Failed' }, log });
      }
      return effect();
    });
    return { k8s, logs, archives: new PodArchives(session) };
  }

  test('new pods are tried until the association holds', async () => {
    const { k8s, logs, archives } = holdingAfter(20);
    expect(await archives.list(planWith({}), [ARCHIVE])).toStrictEqual([LISTING]);
    expect(logs.size).toBeGreaterThan(2);
    expect(k8s.api.list('Pod')).toEqual([]);
  });

  test('one that never holds is refused, with what to check', async () => {
    const { archives } = holdingAfter(Infinity);
    expect(await refusalOf(archives.list(planWith({}), [ARCHIVE]))).toMatch(
      /^BadCredentials: .*s3:..backups.prod.shop.orders .*Unable to locate.*eks-pod-identity-agent/,
    );
  });

  test.each([
    ['keys that are refused', { credentialsSecret: 'keys' }, NO_ROLE, 'BadCredentials'],
    ['a store that is down', {}, 'the store cannot be reached', 'ArchiveUnreadable'],
  ])('there is no second pod for %s', async (_, store, line, reason) => {
    const { logs, archives } = holdingAfter(20, line);
    expect(await refusalOf(archives.list(planWith(store), [ARCHIVE]))).toContain(reason);
    expect(logs.size).toBe(1);
  });
});
