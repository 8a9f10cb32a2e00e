import { defineEnvironment } from 'keelson';
import { alerts, api, orders, replicated, withSnapshots } from './shared/workloads';

const project = 'keelson-shop';
const location = 'europe-west1';
const registry = `${location}-docker.pkg.dev/${project}`;

// Autopilot bills by request, raises one below this, and gives a container without one 2Gi.
const small = { cpu: '250m', memory: '512Mi', 'ephemeral-storage': '1Gi' };
const resources = { requests: small, limits: small };

export default defineEnvironment({
  name: 'gke',
  target: {
    kind: 'gke',
    context: `gke_${project}_${location}_main`,
    project,
    location,
    privateCluster: { network: 'default', controlPlaneCidr: '172.16.0.0/28' },
  },
  // Give an age public key here, and generated passwords and the CA outlive the cluster.
  recoveryKey: false,
  stores: { main: { kind: 'gcs', bucket: `${project}-backups` } },
  // Remote repositories of Artifact Registry, since private nodes have no route to the originals.
  images: {
    replace: {
      'ghcr.io': `${registry}/ghcr`,
      'quay.io': `${registry}/quay`,
      'docker.io': `${registry}/docker-hub`,
    },
  },
  // Push your build of the Containerfile under this name. Its CronJob expires the snapshots.
  commandImage: `${registry}/apps/keelson:0.1.0`,
  sync: { resources },
  operator: { resources },
  plugin: { resources },
  certManager: { resources },
  databases: {
    // Autopilot refuses a pod with anti-affinity that asks for less than the 500m of these.
    orders: {
      ...orders,
      ...replicated,
      ...withSnapshots,
      placement: { spread: 'required', zones: true },
    },
  },
  apps: { api: { ...api, resources }, alerts: { ...alerts(`${registry}/apps`), resources } },
});
