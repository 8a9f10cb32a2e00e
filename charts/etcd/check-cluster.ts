// Rules for a rendered EtcdCluster: what its CRD refuses, and what it accepts and then fails on.
import * as z from 'zod';
import { KINDS } from '../../core/manifest';
import { plural, show } from '../../core/problem';
import { quantity } from '../../core/quantity';
import type { Subject } from '../checks/locate';
import { checkEach, type Rule, warnWhen, when } from '../checks/rendered';
import { some } from '../checks/views';
import { matching, whole } from '../fields/fields';

const part = z.looseObject({});

const etcdCluster = z.looseObject({
  spec: z.looseObject({
    version: matching(/^\d+\.\d+\.\d+$/, 'use a full version in quotes, such as "3.6.17"'),
    replicas: whole(0, 1000).default(3),
    storage: some({
      size: z.union([z.string(), z.number()]),
      medium: z.enum(['', 'Memory']),
      storageClassName: z.string(),
    }).optional(),
    bootstrap: some({ restore: z.looseObject({ source: some({ pvc: part }) }) }).optional(),
    tls: some({ client: part, peer: part }).optional(),
    auth: some({ enabled: z.boolean() }).optional(),
    options: some({
      quotaBackendBytes: z.number(),
      autoCompactionRetention: z.string(),
    }).optional(),
  }),
});

type EtcdCluster = z.output<typeof etcdCluster>;

const isOurs = ({ unit }: Subject): boolean => unit.role === 'etcd';

const restorable: Rule<EtcdCluster> = ({ spec }, subject) => {
  const plan = subject.rendering.etcd.find(({ name }) => subject.unit.path === `etcd.${name}`);
  if (!plan?.snapshots && !spec.bootstrap?.restore) return [];
  const otherwise = spec.bootstrap ? '' : ', or set backup: false';
  return [
    ...when(
      !spec.version.startsWith('3.6.'),
      'spec.version',
      `${show(spec.version)} cannot be restored by the operator; use a 3.6 release${otherwise}`,
    ),
    ...when(
      spec.storage?.medium === 'Memory',
      'spec.storage.medium',
      `"Memory" cannot be restored into; remove it${otherwise}`,
    ),
    ...when(
      spec.bootstrap?.restore?.source.pvc && isOurs(subject),
      'spec.bootstrap.restore.source.pvc',
      'cannot be restored, since the operator reads snapshots from another path than it writes them to; restore from S3',
    ),
  ];
};

const security: Rule<EtcdCluster> = ({ spec: { auth, tls } }, subject) => [
  ...when(
    auth?.enabled && !tls?.client,
    'spec.auth',
    'would send passwords in the clear, which the operator refuses; set "tls" too',
  ),
  ...(['client', 'peer'] as const).flatMap((side) =>
    when(
      tls?.[side]?.certManager && isOurs(subject),
      `spec.tls.${side}.certManager`,
      'gives certificates that a restore deletes; use the setting tls: { kind: "cert-manager" }',
    ),
  ),
];

const sizes: Rule<EtcdCluster> = ({ spec: { replicas, storage, options } }) => [
  ...warnWhen(
    replicas > 0 && replicas % 2 === 0,
    'spec.replicas',
    `${replicas} survive no more failures than ${plural(replicas - 1, 'member')}; ` +
      'use an odd number',
  ),
  ...warnWhen(
    (options?.quotaBackendBytes ?? 0) > (quantity(storage?.size) ?? Infinity),
    'spec.options.quotaBackendBytes',
    `is above the storage of ${storage?.size}, so the disk fills before etcd stops writes; ` +
      'lower it',
  ),
];

const compaction: Rule<EtcdCluster> = ({ spec: { options } }) =>
  warnWhen(
    !/[1-9]/.test(options?.autoCompactionRetention ?? ''),
    'spec.options.autoCompactionRetention',
    'leaves etcd without compaction, so its history grows until it reaches its quota and ' +
      'refuses writes; set a span such as "1h", unless a client compacts it',
  );

export const checkEtcdClusters = checkEach(KINDS.etcdCluster, etcdCluster, [
  restorable,
  security,
  sizes,
  compaction,
]);
