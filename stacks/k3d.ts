import { defineEnvironment } from 'keelson';
import { alerts, api, orders } from './shared/workloads';

export default defineEnvironment({
  name: 'k3d',
  target: { kind: 'k3d', context: 'k3d-keelson' },
  stores: {
    // Needs no account, and dies with the cluster: its backups are gone when you need them most.
    main: { kind: 'in-cluster' },
  },
  databases: { orders },
  apps: { api, alerts: alerts('keelson-registry:5000') },
});
