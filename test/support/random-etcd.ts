// The etcd sections of a random environment.
import { type Dice, image, noted, probes, resources, workload } from './random-parts';

function security({ some, pick, flag }: Dice): Record<string, unknown> {
  const tls = pick<object>(
    {
      kind: 'cert-manager',
      issuer: { name: 'ca', ...some({ kind: 'ClusterIssuer' }) },
      ...some({ altNames: ['etcd.example.org'], clientCertificates: flag() }),
    },
    {
      kind: 'secrets',
      serverSecret: 'server',
      ...some({ operatorClientSecret: 'operator', peerSecret: 'peer' }),
    },
  );
  const rootPassword = pick<unknown>('generated', { config: 'root' }, { secret: 'root' });
  return pick({}, { tls }, { tls, auth: true }, { tls, auth: { rootPassword } });
}

function cluster(dice: Dice): object {
  const { some, pick, flag, text } = dice;
  return {
    namespace: pick('shop', 'infra'),
    version: pick('3.6.17', 'v3.6.0'),
    storage: pick<unknown>('2Gi', { size: '1.5Gi', ...some({ storageClass: 'fast' }) }),
    ...some({
      members: pick(1, 3, 4),
      resources: resources(dice),
      placement: some({
        nodeSelector: { 'example.org/disk': 'on' },
        nodes: ['node-1', 'node-2'],
        spread: pick('preferred', 'required', 'none'),
        zones: flag(),
      }),
      options: some({
        quotaBackendBytes: 2 ** 30,
        autoCompactionMode: pick('periodic', 'revision'),
        autoCompactionRetention: pick('1', '30m'),
        snapshotCount: 5000,
      }),
      podLabels: { tier: 'on' },
      podAnnotations: { note: text() },
      protect: flag(),
      overrides: noted('EtcdCluster', dice),
    }),
  };
}

export function etcdSections(dice: Dice, stores: Record<string, any>): object {
  const { some, pick, flag, text } = dice;
  const [store] = Object.entries(stores).find(([, { kind }]) => kind === 'in-cluster') ?? [];
  const s3 = {
    bucket: '{{ .Parameters.bucket }}',
    credentialsSecret: '{{ .Application.metadata.name }}-keys',
    readOnlySecret: '{{ .Application.metadata.name }}-reader',
    ...some({
      endpoint: 'https://s3.example.org/',
      key: 'etcd/{{ .Application.metadata.name }}',
      region: text(),
      forcePathStyle: flag(),
    }),
  };
  const destination = () => ({
    strategy: pick('nightly', 'shared'),
    parameters: { bucket: 'snapshots' },
  });
  const backup = () => ({
    ...destination(),
    ...some({ schedule: pick('@hourly', '5 4 * * 5-7'), keep: 7 }),
  });
  const change = () => ({
    to: { snapshot: 'coord-20261224-020000-k3x9' },
    ...some({ from: destination(), timeoutMinutes: 45 }),
  });
  const secured = security(dice);
  return {
    etcdStrategies: { nightly: { s3 }, shared: store ? { store } : { s3 } },
    etcd: {
      coord: {
        ...cluster(dice),
        ...secured,
        backup: backup(),
        ...some({ drill: flag(), objectives: { recoveryPoint: '7d', recoveryTime: '10m' } }),
        ...some({ restores: [{ id: 'undo', ...change(), ...some({ mode: 'in-place' }) }] }),
      },
      [pick('twin', 'a-name-of-thirty-three-characters')]: {
        ...cluster(dice),
        ...secured,
        ...('auth' in secured && { auth: { rootPassword: { secret: 'root' } } }),
        copyOf: { etcd: 'coord', ...change(), ...some({ id: 'again' }) },
        backup: pick<unknown>(false, backup()),
      },
      cache: { ...cluster(dice), storage: { size: '1Gi', medium: 'Memory' }, backup: false },
    },
    commandImage: image('keelson'),
    ...some({
      etcdOperator: {
        ...workload(dice, 'etcd-operator'),
        ...some({
          version: 'v0.5.4',
          namespace: 'operators',
          external: flag(),
          probes: probes(dice),
        }),
      },
    }),
  };
}
