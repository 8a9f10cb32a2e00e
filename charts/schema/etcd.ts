import * as z from 'zod';
import { FIVE_FIELD_FORMS, parseFiveFields } from '../../core/cron';
import { MAX_ETCD_NAME } from '../../core/names';
import { RULES } from '../../core/value-rules';
import { altNames, issuer, password } from './database';
import { strategyParameters } from './etcd-strategy';
import {
  annotations,
  flag,
  inRange,
  labels,
  line,
  matching,
  namespace,
  objectName,
  overrides,
  placementFields,
  refuse,
  resources,
  section,
  size,
  whole,
} from './fields';
import { id, timeoutMinutes } from './restore';

export const etcdName = matching(
  new RegExp(`^[a-z]([-a-z0-9]{0,${MAX_ETCD_NAME - 2}}[a-z0-9])?$`),
  `use up to ${MAX_ETCD_NAME} lower-case letters, digits and dashes, starting with a letter; ` +
    'its snapshots and their Jobs add to it',
);

const version = matching(/^v?3\.\d+\.\d+$/, 'use a full version in quotes, such as "3.6.17"')
  .transform((given) => given.replace(/^v/, ''))
  .describe('Only 3.6 can be restored, and so backed up.');

const storage = z
  .union([
    size,
    section({
      size,
      storageClass: objectName.optional(),
      medium: z.literal('Memory').optional().describe("A member's data then dies with its pod."),
    }),
  ])
  .transform((given) => (typeof given === 'string' ? { size: given } : given));

const tls = z.discriminatedUnion('kind', [
  section({
    kind: z.literal('cert-manager'),
    issuer,
    altNames,
    clientCertificates: flag.default(false).describe('Clients must show one from that issuer.'),
  }),
  section({
    kind: z.literal('secrets'),
    serverSecret: objectName.describe('With `tls.crt`, `tls.key` and `ca.crt`.'),
    operatorClientSecret: objectName
      .optional()
      .describe("The operator's certificate. With it, every client must show one."),
    peerSecret: objectName.optional().describe('Encrypts the traffic between members.'),
  }),
]);

const auth = z
  .union([flag, section({ rootPassword: password.default('generated') })], {
    error: 'use true, or { rootPassword }',
  })
  .transform((given) => (given === true ? { rootPassword: 'generated' as const } : given));

const schedule = z
  .string({ error: FIVE_FIELD_FORMS })
  .transform(
    (given, context) =>
      parseFiveFields(given) ??
      refuse(context, given, `is no CronJob's schedule; ${FIVE_FIELD_FORMS}`),
  );

const destination = { strategy: line, parameters: strategyParameters };

const backup = z.union(
  [
    z.literal(false),
    section({
      ...destination,
      schedule: schedule.prefault('0 2 * * *').describe('Cron, in UTC.'),
      keep: whole(1, 100_000)
        .optional()
        .describe('How many of the newest snapshots stay. Default: all.'),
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
    .describe('Where the snapshot is. Default: where backups go now. Pin it before they move.'),
  timeoutMinutes,
};

export const etcd = section({
  namespace,
  version,
  members: inRange(RULES.etcdMembers).default(3),
  storage,
  resources: resources.optional().describe('Default: requests 100m and 256Mi.'),
  placement: section({
    nodeSelector: placementFields.nodeSelector,
    nodes: placementFields.nodes,
    spread: z
      .enum(['preferred', 'required', 'none'])
      .optional()
      .describe('Keeps members on different nodes. Default: preferred.'),
    zones: flag.optional().describe('Also balances them over zones.'),
  }).optional(),
  options: section({
    quotaBackendBytes: whole(0, Number.MAX_SAFE_INTEGER).optional(),
    autoCompactionMode: z.enum(['periodic', 'revision']).optional().describe('Default: periodic.'),
    autoCompactionRetention: matching(
      /^(\d+(\.\d+)?(ms|s|m|h))+$|^\d+$/,
      'use a duration such as "30m", or a number of revisions in quotes',
    )
      .optional()
      .describe('How much history stays. Default: "1h", or "100000" revisions. "0" keeps all.'),
    snapshotCount: whole(1, Number.MAX_SAFE_INTEGER).optional(),
  }).optional(),
  podLabels: labels.optional(),
  podAnnotations: annotations.optional(),
  tls: tls.optional().describe('Default: no encryption. Only a restore can change it later.'),
  auth: auth.default(false).describe('Makes clients log in. Needs `tls`.'),

  copyOf: section({
    etcd: line.describe('Another etcd cluster of this environment.'),
    id: id.default('copy').describe('Change it to copy again after the cluster was deleted.'),
    ...change,
  })
    .optional()
    .describe("Starts as a copy, from another cluster's snapshot."),
  backup,
  restores: z
    .array(section({ id, mode: z.literal('in-place').default('in-place'), ...change }))
    .default([])
    .describe('Its history, oldest first. It only grows.'),

  protect: flag.default(true).describe('Keeps any client from deleting it.'),
  overrides,
});

export type Etcd = z.output<typeof etcd>;
