import * as z from 'zod';
import { MAX_CLUSTER_NAME, MAX_REPLICA_NAME } from '../../core/names';
import { flag, line, section } from '../fields/fields';
import { manifest, overrides } from '../fields/kubernetes';
import { dnsLabel, imageName, namespace, objectName } from '../fields/names';
import { app } from './app';
import { database } from './database';
import { etcd, etcdName } from './etcd';
import { etcdStrategy } from './etcd-strategy';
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
      : 'is not an age public key; use the one that "age-keygen" prints, which starts with "age1"';
    context.addIssue({ code: 'custom', params: { secret: true }, message });
  });

export const environment = section({
  name: dnsLabel(40).describe(
    "The environment's name. It is part of the path of every archive, so never change it.",
  ),
  target,
  recoveryKey: recoveryKey
    .optional()
    .describe(
      'An age public key. Keelson encrypts generated passwords and CAs to it, and keeps them ' +
        'in the store. With `false`, you accept losing them if the Kubernetes cluster is lost.',
    ),
  stores: z.record(dnsLabel(50), store).default({}),
  databases: z.record(dnsLabel(MAX_CLUSTER_NAME), database).default({}),
  apps: z.record(dnsLabel(50), app).default({}),
  etcdStrategies: z
    .record(dnsLabel(50), etcdStrategy)
    .default({})
    .describe('Each strategy says where etcd snapshots go. Many etcd clusters can share one.'),
  etcd: z.record(etcdName, etcd).default({}),
  replicas: z
    .record(dnsLabel(MAX_REPLICA_NAME), replica)
    .default({})
    .describe(
      'Copies of a database that Keelson restores from backups, verifies, refreshes and ' +
        'reports on.',
    ),
  intents: z
    .record(dnsLabel(40), intent)
    .default({})
    .describe('Named sets of replica settings. A replica chooses one with `intent`.'),
  worklist: worklist
    .optional()
    .describe('More replicas, one for each entry of a list from canopy.'),
  canopy: canopy.optional(),
  sync: sync
    .prefault({})
    .describe('When replicas are refreshed, and where their reports are sent.'),

  operator: operator
    .prefault({})
    .describe('The CloudNativePG operator. It is not installed if the environment has only etcd.'),
  plugin: plugin.prefault({}).describe('The Barman Cloud plugin, installed when a store is used.'),
  etcdOperator: etcdOperator
    .prefault({})
    .describe('The etcd operator, installed when there is an etcd cluster.'),
  replicaOperator: replicaOperator
    .prefault({})
    .describe("The pgro operator, installed when a replica's source is kopia or canopy."),
  commandImage: imageName
    .optional()
    .describe(
      "Keelson's own image, which you build from its Containerfile. Pods for etcd tasks and " +
        'for `sync.schedule` run it.',
    ),
  certManager: certManager
    .prefault({})
    .describe('cert-manager, installed when something needs it.'),
  admissionPolicy: flag
    .default(true)
    .describe(
      'Installs admission policies. They refuse to delete protected objects, and refuse ' +
        'manifests that name a restore that has not run or leave out one that has. Needs ' +
        'Kubernetes 1.30.',
    ),
  acceptLoss: z
    .array(line)
    .default([])
    .describe(
      'Changes that lose data and that you accept. Copy each line as `keelson diff` prints it.',
    ),
  keepNames: z
    .array(line)
    .default([])
    .describe(
      'Names and paths to accept although they look like an unset variable, such as ' +
        '`undefined/pg`. List one only if it is deployed so.',
    ),
  gitops: gitops
    .optional()
    .describe('Adds the objects that make Flux or Argo CD apply what `keelson synth` writes.'),
  images: images.prefault({}),
  mirror: line
    .optional()
    .describe(
      "A folder with the operators' release files, read instead of downloading them. The path " +
        'is relative to this file.',
    ),
  namespaces: z.record(namespace, namespaceSettings).default({}),
  staticVolumes: z
    .record(objectName, staticClass)
    .default({})
    .describe(
      'PersistentVolumes for disks that exist already. Each key is the name of a StorageClass.',
    ),
  networkPolicies: networkPolicies.describe(
    'Limits the traffic of PostgreSQL, its operator, stores and applications, but not of etcd or pgro.',
  ),
  monitoring: monitoring.describe('Adds PodMonitors and alerts for the Prometheus operator.'),
  objects: z
    .array(manifest)
    .default([])
    .describe('More Kubernetes objects, applied before any database.'),
  overrides: overrides.describe(
    'Fields to merge into any rendered object of the environment. Each key is `Kind`, ' +
      '`Kind/name` or `Kind/namespace/name`.',
  ),
});

/** An environment with every default filled in and every spelling normalised. */
export type Environment = z.output<typeof environment>;
