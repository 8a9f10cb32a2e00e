import * as z from 'zod';
import { FIVE_FIELD_FORMS, parseFiveFields } from '../../core/cron';
import { MAX_ETCD_NAME } from '../../core/names';
import { CHOICES, RULES } from '../../core/value-rules';
import { altNames, issuer, password } from '../fields/credentials';
import {
  flag,
  inForm,
  inRange,
  line,
  matching,
  scheduleIn,
  section,
  withOptionalV,
} from '../fields/fields';
import {
  annotations,
  labels,
  overrides,
  placementFields,
  resources,
  size,
} from '../fields/kubernetes';
import { dnsLabel, namespace, objectName } from '../fields/names';
import { objectives } from './drill';
import { strategyParameters } from './etcd-strategy';
import { id } from './restore';

export const etcdName = dnsLabel(MAX_ETCD_NAME, '; its snapshots and their Jobs add to it');

const version = matching(withOptionalV(RULES.etcdVersion), RULES.etcdVersion.allowed)
  .transform((given) => given.replace(/^v/, ''))
  .describe('The etcd version. Only 3.6 can be restored, so backups need 3.6.');

const storage = z
  .union([
    size,
    section({
      size,
      storageClass: objectName.optional(),
      medium: z
        .literal('Memory')
        .optional()
        .describe(
          'Keeps the data in memory. A member then loses its data when its pod is deleted.',
        ),
    }),
  ])
  .transform((given) => (typeof given === 'string' ? { size: given } : given));

const tls = z.discriminatedUnion('kind', [
  section({
    kind: z.literal('cert-manager'),
    issuer,
    altNames,
    clientCertificates: flag
      .default(false)
      .describe('Clients must present a certificate from `issuer`.'),
  }),
  section({
    kind: z.literal('secrets'),
    serverSecret: objectName.describe('A Secret with `tls.crt`, `tls.key` and `ca.crt`.'),
    operatorClientSecret: objectName
      .optional()
      .describe(
        "A Secret with the operator's client certificate. If you set it, every client must " +
          'present a certificate.',
      ),
    peerSecret: objectName
      .optional()
      .describe('A Secret with the certificate that encrypts the traffic between members.'),
  }),
]);

const auth = z
  .union([flag, section({ rootPassword: password.default('generated') })], {
    error: 'use true, or { rootPassword }',
  })
  .transform((given) => (given === true ? { rootPassword: 'generated' as const } : given));

const schedule = scheduleIn(FIVE_FIELD_FORMS, parseFiveFields, "is no CronJob's schedule");

const destination = { strategy: line, parameters: strategyParameters };

const backup = z.union(
  [
    z.literal(false),
    section({
      ...destination,
      schedule: schedule
        .prefault('0 2 * * *')
        .describe('When to take a snapshot, as a cron schedule in UTC.'),
      keep: inRange(RULES.keptSnapshots)
        .optional()
        .describe('How many of the newest snapshots to keep. Default: all.'),
    }),
  ],
  { error: 'use { strategy: "…" }, or false to say that losing this cluster is acceptable' },
);

const SNAPSHOT =
  'the name of a snapshot, as the command "backups" lists it, such as "coord-20261224-020000-k3x9"';

const change = {
  to: section(
    { snapshot: matching(/^(?!.*\.db$)[a-z0-9][-a-z0-9.]{0,252}$/, `use ${SNAPSHOT}`) },
    `use { snapshot } with ${SNAPSHOT}`,
  ),
  from: section(destination)
    .optional()
    .describe(
      'Where the snapshot is. Default: where backups go now. Set it before you send backups ' +
        'elsewhere.',
    ),
  timeoutMinutes: inRange(RULES.timeoutMinutes)
    .default(120)
    .describe('How long one step, such as the recovery, may take.'),
};

export const etcd = section({
  namespace,
  version,
  members: inRange(RULES.etcdMembers).default(3),
  storage,
  resources: resources.optional().describe('Default: requests 100m of CPU and 256Mi of memory.'),
  placement: section({
    nodeSelector: placementFields.nodeSelector,
    nodes: placementFields.nodes,
    spread: z
      .enum(CHOICES.spread.values)
      .optional()
      .describe('Keeps members on different nodes. Default: preferred.'),
    zones: flag.optional().describe('Also spreads the pods evenly over zones.'),
  }).optional(),
  options: section({
    quotaBackendBytes: inRange(RULES.zeroOrMore).optional(),
    autoCompactionMode: z
      .enum(CHOICES.compactionMode.values)
      .optional()
      .describe('Default: periodic.'),
    autoCompactionRetention: inForm(RULES.compaction)
      .optional()
      .describe(
        'How much history etcd keeps. Default: "1h", or "100000" revisions. "0" keeps all of it.',
      ),
    snapshotCount: inRange(RULES.oneOrMore).optional(),
  }).optional(),
  podLabels: labels.optional(),
  podAnnotations: annotations.optional(),
  tls: tls
    .optional()
    .describe(
      'Default: no encryption. Once the etcd cluster exists, only a restore can change this.',
    ),
  auth: auth.default(false).describe('Makes clients log in. Needs `tls`.'),

  copyOf: section({
    etcd: line.describe('The source, as a key of `etcd`.'),
    id: id
      .default('copy')
      .describe('If the etcd cluster was deleted, change this id to copy the source again.'),
    ...change,
  })
    .optional()
    .describe('Creates this etcd cluster from a snapshot of another.'),
  backup,
  drill: flag
    .default(false)
    .describe('Once a day, restores the newest snapshot in a pod, checks it, and keeps a record.'),
  objectives: objectives
    .optional()
    .describe('What the schedule of snapshots and the drills are compared with.'),
  restores: z
    .array(section({ id, mode: z.literal('in-place').default('in-place'), ...change }))
    .default([])
    .describe(
      'Past and pending restores, oldest first. Add new entries at the end, and keep those ' +
        'that have run.',
    ),

  protect: flag.default(true).describe('Makes Kubernetes refuse to delete it, whoever asks.'),
  overrides,
});

export type Etcd = z.output<typeof etcd>;
