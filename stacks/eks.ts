import { defineEnvironment } from 'keelson';
import { alerts, api, orders, replicated, withSnapshots } from './shared/workloads';

const account = '111122223333';
const region = 'eu-west-1';
const cluster = 'main';
const registry = `${account}.dkr.ecr.${region}.amazonaws.com`;

export default defineEnvironment({
  name: 'eks',
  target: {
    kind: 'eks',
    context: `arn:aws:eks:${region}:${account}:cluster/${cluster}`,
    cluster,
    region,
    // Remove this if the cluster has that add-on already.
    snapshotController: true,
  },
  // Push your build of the Containerfile under this name. Its CronJob expires the snapshots.
  commandImage: `${registry}/keelson:0.1.0`,
  // Give an age public key here, and generated passwords and the CA outlive the cluster.
  recoveryKey: false,
  // With no credentials here, Pulumi makes the bucket, and a role for each database.
  stores: { main: { kind: 's3', bucket: `keelson-${account}-backups` } },
  databases: {
    orders: {
      ...orders,
      ...replicated,
      ...withSnapshots,
      placement: { spread: 'required', zones: true },
    },
  },
  apps: { api, alerts: alerts(registry) },
});
