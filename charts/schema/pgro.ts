import * as z from 'zod';
import {
  KOPIA_IMAGE,
  PGRO_IMAGE,
  PGRO_NAMESPACE,
  TAILSCALE_AUTH_KEY,
  TAILSCALE_HOSTNAME,
  TAILSCALE_IMAGE,
} from '../../constructs/operators/pgro-operator';
import { RULES } from '../../core/value-rules';
import {
  dnsLabel,
  flag,
  identifier,
  imageName,
  inRange,
  line,
  mapKey,
  namespace,
  objectName,
  overrides,
  placement,
  resources,
  secretKey,
  section,
} from './fields';

const snapshotFilter = section({
  tags: z.record(mapKey(line), line).optional(),
  hostPattern: line.optional().describe('A glob, as are the other two.'),
  descriptionPattern: line.optional(),
  pathPattern: line.optional().describe('Write `D:\\Full` as `/D/Full`.'),
}).describe('The newest snapshot that meets all of it is restored.');

export const kopiaSource = section({
  kopiaSecret: objectName.describe(
    'With `bucket`, `region`, `accessKeyId`, `secretAccessKey` and `repositoryPassword`.',
  ),
  namespace: namespace
    .optional()
    .describe("Of the Secret, to copy it from. Default: the replica's."),
  snapshotFilter: snapshotFilter.optional(),
});

export const canopySource = section({
  canopy: section({
    group: line.describe('The UUID of the group of servers.'),
    type: line.describe('Of the backup, such as `tamanu-postgres`.'),
    server: line.optional().describe('Its UUID. Needed where the group has several.'),
  }),
});

const tailscale = section({
  authKey: secretKey.default(TAILSCALE_AUTH_KEY).describe("In the operator's namespace."),
  hostname: dnsLabel(63).default(TAILSCALE_HOSTNAME),
  image: imageName.default(TAILSCALE_IMAGE),
  resources: resources.optional(),
});

export const replicaOperator = section({
  external: flag.default(false).describe('Someone else installs it.'),
  namespace: namespace.default(PGRO_NAMESPACE),
  image: imageName
    .default(PGRO_IMAGE)
    .describe('Pin it by tag or digest: `latest` draws a warning.'),
  kopiaImage: imageName.default(KOPIA_IMAGE),
  maxConcurrentRestores: inRange(RULES.concurrentRestores)
    .optional()
    .describe('Default: `sync.maxInFlight`.'),
  mayDropSchemas: z
    .union([z.array(identifier), z.literal('all')], { error: 'use a list of schemas, or "all"' })
    .default([])
    .describe('Consent that pgro drops these persistent schemas when a refresh is slow.'),
  tailscale: tailscale.optional().describe('A sidecar through which it reaches canopy.'),
  deviceCertificateSecret: objectName
    .optional()
    .describe('In its namespace, with one key: the PEM with which it logs in to canopy.'),
  resources: resources.optional(),
  placement: placement.optional(),
  overrides,
});
