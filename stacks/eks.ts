import { defineEnvironment } from 'keelson';
import { alerts, api, orders, replicated } from './shared/workloads';

const account = '111122223333';
const region = 'eu-west-1';
const cluster = 'main';

export default defineEnvironment({
  name: 'eks',
  target: {
    kind: 'eks',
    context: `arn:aws:eks:${region}:${account}:cluster/${cluster}`,
    cluster,
    region,
  },
  // Give an age public key here, and generated passwords and the CA outlive the cluster.
  recoveryKey: false,
  // With no credentials here, Pulumi makes the bucket, and a role for each database.
  stores: { main: { kind: 's3', bucket: `keelson-${account}-backups` } },
  databases: {
    orders: { ...orders, ...replicated, placement: { spread: 'required', zones: true } },
  },
  apps: { api, alerts: alerts(`${account}.dkr.ecr.${region}.amazonaws.com`) },
});
