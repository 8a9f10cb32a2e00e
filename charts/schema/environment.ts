import * as z from 'zod';
import { MAX_CLUSTER_NAME, MAX_REPLICA_NAME } from '../../core/names';
import { app } from './app';
import { database } from './database';
import { etcd, etcdName } from './etcd';
import { etcdStrategy } from './etcd-strategy';
import {
  dnsLabel,
  flag,
  imageName,
  line,
  manifest,
  namespace,
  objectName,
  overrides,
  section,
} from './fields';
import { gitops } from './gitops';
import { monitoring } from './monitoring';
import { networkPolicies } from './network';
import { replicaOperator } from './pgro';
import {
  certManager,
  etcdOperator,
  images,
  namespaceSettings,
  operator,
  plugin,
  staticClass,
  target,
} from './platform';
import { intent, replica } from './replica';
import { store } from './store';
import { canopy, sync } from './sync';
import { worklist } from './worklist';

const AGE_KEY = /^age1([02-9ac-hj-np-z]{58}|pq1[02-9ac-hj-np-z]{1900,2000})$/;

/** The value is never quoted, since the private key is easily given by mistake. */
const recoveryKey = z
  .union([z.literal(false), z.string()], { error: 'use an age public key, or false' })
  .superRefine((given, context) => {
    if (given === false || AGE_KEY.test(given)) return;
    const message = /AGE-SECRET-KEY/i.test(given)
      ? 'is a private key, which must stay out of the file; make a new pair, and give its public key'
      : 'is no age public key; use the one that "age-keygen" prints, which starts with "age1"';
    context.addIssue({ code: 'custom', params: { secret: true }, message });
  });

export const environment = section({
  name: dnsLabel(40).describe('Part of the path of every archive, so it must never change.'),
  target,
  recoveryKey: recoveryKey
    .optional()
    .describe(
      'An age public key. Generated passwords and CAs are kept in the store, encrypted to it. ' +
        '`false` accepts losing them with the cluster.',
    ),
  stores: z.record(dnsLabel(50), store).default({}),
  databases: z.record(dnsLabel(MAX_CLUSTER_NAME), database).default({}),
  apps: z.record(dnsLabel(50), app).default({}),
  etcdStrategies: z
    .record(dnsLabel(50), etcdStrategy)
    .default({})
    .describe('Where etcd snapshots go. Many clusters can share one.'),
  etcd: z.record(etcdName, etcd).default({}),
  replicas: z
    .record(dnsLabel(MAX_REPLICA_NAME), replica)
    .default({})
    .describe('Copies that are restored, verified, refreshed and reported.'),
  intents: z.record(dnsLabel(40), intent).default({}).describe('What a replica can be for.'),
  worklist: worklist.optional().describe("Further replicas, from canopy's list."),
  canopy: canopy.optional(),
  sync: sync.prefault({}).describe('How replicas advance, and where their reports go.'),

  operator: operator.prefault({}).describe('CloudNativePG. Left out where there is only etcd.'),
  plugin: plugin.prefault({}).describe('The Barman Cloud plugin, installed when a store is used.'),
  etcdOperator: etcdOperator.prefault({}).describe('Installed when there is an etcd cluster.'),
  replicaOperator: replicaOperator
    .prefault({})
    .describe('pgro, installed for replicas from kopia or canopy.'),
  commandImage: imageName
    .optional()
    .describe(
      "Keelson's own image, built from its Containerfile. etcd tasks and `sync.schedule` run it.",
    ),
  certManager: certManager.prefault({}).describe('Installed when something needs it.'),
  admissionPolicy: flag
    .default(true)
    .describe(
      'Refuses the deletion of what is protected, and a tree that is ahead of a restore or ' +
        'behind one. Needs Kubernetes 1.30.',
    ),
  acceptLoss: z
    .array(line)
    .default([])
    .describe('Consent to changes that lose data, each as `keelson diff` prints it.'),
  gitops: gitops
    .optional()
    .describe('Adds the objects with which Flux or Argo CD applies the tree.'),
  images: images.prefault({}),
  mirror: line
    .optional()
    .describe(
      "A folder with upstream's files, used instead of the network. Relative to this file.",
    ),
  namespaces: z.record(namespace, namespaceSettings).default({}),
  staticVolumes: z.record(objectName, staticClass).default({}).describe('By storage class.'),
  networkPolicies: networkPolicies.describe(
    'Limits the traffic of PostgreSQL, its operator, stores and applications, but not of etcd or pgro.',
  ),
  monitoring: monitoring.describe('PodMonitors and alerts, for the Prometheus operator.'),
  objects: z.array(manifest).default([]).describe('Further objects, applied before any database.'),
  overrides: overrides.describe(
    'As on an entry, across the environment; `Kind/namespace/name` too.',
  ),
});

/** An environment with every default filled in and every spelling normalised. */
export type Environment = z.output<typeof environment>;
