import { ORIGIN } from '../../constructs/postgres/cluster-bootstrap';
import { KINDS } from '../../core/manifest';
import { seconds } from '../../test/e2e/support/client';
import { get, kubectl } from '../../test/e2e/support/cluster';
import type { Shop } from '../../test/e2e/support/shop';
import {
  archivePlugin,
  type ClusterManifest,
  type RecoveryTarget,
} from '../../upstream/cnpg/cluster-manifest';
import type { ObjectStore } from '../../upstream/kubernetes/objects';

const NAME = 'by-hand';
let recoveries = 0;

/** What upstream's manual has one write: the store's address and keys, and every default. */
async function recoveryObjects(shop: Shop, recoveryTarget: RecoveryTarget): Promise<object[]> {
  const { spec: source } = (await shop.cluster()) as ClusterManifest;
  const { spec: store } = (await get(shop.namespace, 'objectstore', 'orders')) as ObjectStore;
  const { destinationPath, endpointURL, s3Credentials } = store.configuration;
  const plugin = archivePlugin({ objectStore: NAME, serverName: 'orders' });
  return [
    {
      ...KINDS.objectStore,
      metadata: { name: NAME },
      spec: {
        configuration: { destinationPath, endpointURL, s3Credentials },
        instanceSidecarConfiguration: { env: store.instanceSidecarConfiguration?.env },
      },
    },
    {
      ...KINDS.cluster,
      metadata: { name: NAME },
      spec: {
        instances: 1,
        imageName: source.imageName,
        storage: source.storage,
        bootstrap: { recovery: { source: ORIGIN, recoveryTarget } },
        externalClusters: [{ name: ORIGIN, plugin }],
        // Without an archive of its own, the operator would restart it once before it is Ready.
        plugins: [
          {
            ...archivePlugin({ objectStore: NAME, serverName: `${NAME}-${++recoveries}` }),
            isWALArchiver: true,
          },
        ],
      },
    },
  ];
}

/** Times a recovery until it is Ready, asks it one question, and removes it. */
export async function recoverByHand(
  shop: Shop,
  target: RecoveryTarget,
  query: string,
): Promise<{ seconds: number; answer: string }> {
  const here = (args: string[], input?: string): Promise<string> =>
    kubectl(['-n', shop.namespace, ...args], input);
  const items = await recoveryObjects(shop, target);
  const started = seconds();
  await here(['create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await here(['wait', '--for=condition=Ready', `cluster/${NAME}`, '--timeout=30m']);
  const taken = seconds() - started;

  const answer = await here([
    'exec',
    `${NAME}-1`,
    '-c',
    'postgres',
    '--',
    'psql',
    'app',
    '-Atc',
    query,
  ]);
  await here(['delete', `cluster/${NAME}`, `objectstore/${NAME}`, '--cascade=foreground']);
  return { seconds: taken, answer };
}
