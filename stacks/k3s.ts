import { defineEnvironment, type StaticVolume } from 'keelson';
import { alerts, api, orders, replicated } from './shared/workloads';

const nodes = ['storage-1', 'storage-2', 'storage-3'];
const sizes = { data: replicated.storage, wal: replicated.walStorage };
const holding = (use: string): Record<string, string> => ({ 'example.org/holds': use });

/** A data and a WAL volume on each node. Every volume is a target of its own on the NAS. */
function volumeSet(set: string, on: string[]): Record<string, StaticVolume> {
  const volumes: Record<string, StaticVolume> = {};
  for (const node of on) {
    for (const [use, size] of Object.entries(sizes)) {
      const name = `${node}-${use}-${set}`;
      const iqn = `iqn.2000-01.org.example:${name}`;
      const source = { kind: 'iscsi', portal: '192.0.2.10:3260', iqn, lun: 1 } as const;
      volumes[name] = { size, node, labels: holding(use), source };
    }
  }
  return volumes;
}

const slowProbe = { timeoutSeconds: 5, failureThreshold: 6 };

export default defineEnvironment({
  name: 'k3s',
  target: { kind: 'k3s', context: 'k3s' },
  // Give an age public key here, and generated passwords and the CA outlive the cluster.
  recoveryKey: false,
  stores: {
    main: {
      kind: 's3',
      bucket: 'backups',
      endpoint: 'https://s3.example.org',
      credentialsSecret: 's3-keys',
    },
  },
  staticVolumes: {
    iscsi: {
      volumes: {
        ...volumeSet('a', nodes),
        // A restore builds new instances beside the old, and its rehearsal builds one more.
        ...volumeSet('b', nodes),
        ...volumeSet('c', nodes.slice(0, 1)),
      },
    },
  },
  operator: {
    placement: {
      nodeSelector: { storage: 'primary' },
      tolerations: ['control-plane', 'master'].map((role) => ({
        key: `node-role.kubernetes.io/${role}`,
        operator: 'Exists',
        effect: 'NoSchedule',
      })),
    },
    // On small nodes, upstream's limits and one-second probes restart a busy operator.
    resources: {
      requests: { cpu: '250m', memory: '512Mi' },
      limits: { cpu: '500m', memory: '1Gi' },
    },
    probes: {
      startup: { ...slowProbe, failureThreshold: 60 },
      readiness: slowProbe,
      liveness: slowProbe,
    },
  },
  databases: {
    orders: {
      ...orders,
      ...replicated,
      storage: { size: sizes.data, storageClass: 'iscsi', selector: holding('data') },
      walStorage: { size: sizes.wal, storageClass: 'iscsi', selector: holding('wal') },
      placement: { nodes, spread: 'required' },
    },
  },
  apps: { api, alerts: alerts('registry.example.org') },
});
