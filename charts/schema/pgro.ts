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
import { external, inRange, line, mapKey, section } from '../fields/fields';
import { overrides, podFields, resources } from '../fields/kubernetes';
import { dnsLabel, identifier, imageName, namespace, objectName, secretKey } from '../fields/names';

const snapshotFilter = section({
  tags: z.record(mapKey(line), line).optional(),
  hostPattern: line.optional().describe('A glob. The other two patterns are globs too.'),
  descriptionPattern: line.optional(),
  pathPattern: line.optional().describe('Write `D:\\Full` as `/D/Full`.'),
}).describe('pgro restores the newest snapshot that meets all of these conditions.');

export const kopiaSource = section({
  kopiaSecret: objectName.describe(
    'A Secret with `bucket`, `region`, `accessKeyId`, `secretAccessKey` and ' +
      '`repositoryPassword`.',
  ),
  namespace: namespace
    .optional()
    .describe("The namespace to copy the Secret from. Default: the replica's namespace."),
  snapshotFilter: snapshotFilter.optional(),
});

export const canopySource = section({
  canopy: section({
    group: line.describe('The UUID of the group of servers.'),
    type: line.describe('The type of the backup, such as `tamanu-postgres`.'),
    server: line.optional().describe("The server's UUID. Needed if the group has several servers."),
  }),
});

const tailscale = section({
  authKey: secretKey
    .default(TAILSCALE_AUTH_KEY)
    .describe("The Tailscale auth key. Its Secret is in the operator's namespace."),
  hostname: dnsLabel(63).default(TAILSCALE_HOSTNAME),
  image: imageName.default(TAILSCALE_IMAGE),
  resources: resources.optional(),
});

export const replicaOperator = section({
  external,
  namespace: namespace.default(PGRO_NAMESPACE),
  image: imageName
    .default(PGRO_IMAGE)
    .describe("pgro's image. Give a fixed tag or a digest: Keelson warns about `latest`."),
  kopiaImage: imageName.default(KOPIA_IMAGE),
  maxConcurrentRestores: inRange(RULES.concurrentRestores)
    .optional()
    .describe('Default: `sync.maxInFlight`.'),
  mayDropSchemas: z
    .union([z.array(identifier), z.literal('all')], { error: 'use a list of schemas, or "all"' })
    .default([])
    .describe(
      'The persistent schemas that you allow pgro to drop when a refresh runs out of time.',
    ),
  tailscale: tailscale
    .optional()
    .describe('Adds a Tailscale sidecar, through which pgro reaches canopy.'),
  deviceCertificateSecret: objectName
    .optional()
    .describe(
      "A Secret in pgro's namespace. Its only key holds the PEM with which pgro logs in to " +
        'canopy.',
    ),
  ...podFields,
  overrides,
});
