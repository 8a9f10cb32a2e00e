import * as z from 'zod';
import { CHOICES, RULES } from '../../core/value-rules';
import { altNames, issuer, password } from '../fields/credentials';
import { flag, inForm, inRange, line, mapKey, matching, scalar, section } from '../fields/fields';
import {
  annotations,
  labels,
  manifest,
  overrides,
  placementFields,
  podFields,
  port,
  resources,
  size,
} from '../fields/kubernetes';
import {
  dnsLabel,
  identifier,
  imageName,
  keyName,
  namespace,
  objectName,
  variableName,
} from '../fields/names';
import { parameters, postgres } from '../fields/postgres';
import { adopted } from './adopted';
import { backup } from './backup';
import { initdb, load, standbyOf } from './bootstrap';
import { connection } from './connection';
import { drill, objectives } from './drill';
import { publication, subscription, subscriptionName } from './logical-replication';
import { checks, copyOf, restoreEntry } from './restore';
import { rollout } from './rollout';

const extensionVersion = matching(/^\d+(\.\d+)*$/, 'use a version in quotes, such as "3.6"');

const image = z.union(
  [
    imageName,
    section({
      registry: imageName.describe(
        "The registry and path before the image's name, such as `registry.example.org/team`.",
      ),
      name: inForm(RULES.imagePart).default('postgresql'),
      tag: inForm(RULES.imagePart).optional().describe('Default: the value of `postgres`.'),
    }),
    section({
      catalog: objectName,
      kind: z.enum(CHOICES.catalogKind.values).default('ImageCatalog'),
    }),
    section({ postgis: extensionVersion }),
    section({ timescaledb: extensionVersion }),
  ],
  { error: 'use an image name, { registry }, { catalog }, { postgis } or { timescaledb }' },
);

const volumeSection = section({
  size,
  growTo: size
    .optional()
    .describe(
      'Grows each volume before it fills, up to this size. Tablespaces take that of ' +
        '`storage`. Default: volumes keep their size.',
    ),
  storageClass: objectName.optional(),
  selector: labels.optional().describe('Labels that a static volume must have.'),
});

const volume = z
  .union([size, volumeSection])
  .transform((given): z.output<typeof volumeSection> =>
    typeof given === 'string' ? { size: given } : given,
  )
  .meta({ id: 'volume' });

const role = section({
  password: z
    .union([z.literal(false), password])
    .optional()
    .describe(
      'Where the password comes from. Default: Keelson generates one if the role can log in.',
    ),
  login: flag.default(true),
  superuser: flag.optional(),
  createdb: flag.optional(),
  createrole: flag.optional(),
  replication: flag.optional(),
  bypassrls: flag.optional(),
  inherit: flag.optional(),
  inRoles: z.array(identifier).optional(),
  connectionLimit: inRange(RULES.connectionLimit).optional(),
  comment: line.optional(),
  ensure: z
    .enum(CHOICES.ensure.values)
    .optional()
    .describe(
      'Set `absent` to drop the role. If you only remove its entry, the role stays in ' +
        'PostgreSQL.',
    ),
});

const extensions = z.array(
  z
    .union([
      identifier,
      section({ name: identifier, version: line.optional(), schema: identifier.optional() }),
    ])
    .transform((given) => (typeof given === 'string' ? { name: given } : given)),
);

const logicalDatabase = section({
  owner: identifier.optional().describe("Default: the owner of the application's database."),
  extensions: extensions.optional(),
  schemas: z.array(section({ name: identifier, owner: identifier.optional() })).optional(),
  template: identifier.optional(),
  encoding: line.optional(),
  locale: line.optional(),
  connectionLimit: inRange(RULES.connectionLimit).optional(),
});

const pooler = section({
  type: z.enum(CHOICES.poolerType.values).default('rw'),
  instances: inRange(RULES.instances).default(1),
  poolMode: z.enum(CHOICES.poolMode.values).default('session'),
  parameters: parameters.optional(),
  image: imageName.optional(),
  ...podFields,
});

const tls = z.discriminatedUnion('kind', [
  section({ kind: z.literal('own-ca'), altNames }),
  section({ kind: z.literal('cert-manager'), issuer, altNames }),
  section({ kind: z.literal('secrets'), serverSecret: objectName, caSecret: objectName }),
]);

const service = section({
  to: z.enum(CHOICES.serviceTarget.values).default('primary'),
  type: z.enum(CHOICES.serviceType.values).default('ClusterIP'),
  annotations: annotations.optional(),
});

const ldap = section({
  server: line,
  port: port.optional(),
  scheme: z.enum(['ldap', 'ldaps']).optional(),
  tls: flag.optional(),
  bindAsAuth: section({ prefix: line.optional(), suffix: line.optional() }).optional(),
  bindSearchAuth: section({
    baseDN: line.optional(),
    bindDN: line.optional(),
    bindPassword: section({ name: objectName, key: keyName }).optional(),
    searchAttribute: line.optional(),
    searchFilter: line.optional(),
  }).optional(),
});

const synchronous = section({
  number: inRange(RULES.synchronousReplicas),
  method: z.enum(CHOICES.synchronousMethod.values).default('any'),
  dataDurability: z.enum(CHOICES.dataDurability.values).optional(),
  failoverQuorum: flag
    .optional()
    .describe('A failover promotes a replica only if it has every commit. Default: true.'),
});

export const database = section({
  namespace,
  postgres: postgres.describe(
    'The PostgreSQL version. A major version alone, such as 17, follows its newest minor ' +
      'version.',
  ),
  image: image.optional().describe("Default: CloudNativePG's standard image of that version."),
  instances: inRange(RULES.instances).default(1),
  storage: volume,
  walStorage: volume
    .optional()
    .describe('A separate volume for WAL. Default: WAL is on the data volume.'),
  resources: resources
    .optional()
    .describe(
      'Default: requests 100m of CPU, and twice `shared_buffers` of memory but at least 512Mi.',
    ),
  placement: section({
    ...placementFields,
    spread: z
      .enum(CHOICES.spread.values)
      .optional()
      .describe('Keeps instances on different nodes. Default: preferred.'),
    zones: flag.optional().describe('Also spreads the pods evenly over zones.'),
  }).optional(),
  parameters: parameters.default({}),
  preloadLibraries: z.array(line).default([]),
  pgHba: z.array(line).optional(),
  pgIdent: z.array(line).optional(),
  ldap: ldap.optional().describe("CloudNativePG's `postgresql.ldap` section."),
  synchronous: z
    .union([flag, synchronous])
    .optional()
    .describe(
      'Synchronous replication. Default: if there is a replica, each commit waits for one. ' +
        'With `false`, a failover can lose commits.',
    ),
  update: section({
    strategy: z.enum(CHOICES.updateStrategy.values).optional(),
    method: z
      .enum(CHOICES.updateMethod.values)
      .optional()
      .describe(
        'How the primary is updated. Default: `switchover` if there is a replica, otherwise ' +
          '`restart`.',
      ),
  }).optional(),
  hibernate: flag
    .default(false)
    .describe('Stops the pods and the backup schedules. The volumes are kept.'),
  env: z.record(variableName, scalar).optional(),
  podLabels: labels.optional(),
  podAnnotations: annotations.optional(),
  logLevel: z.enum(CHOICES.logLevel.values).optional(),
  queryConfigMaps: z
    .array(objectName)
    .optional()
    .describe('ConfigMaps that hold more metric queries, under the key `queries`.'),

  database: identifier
    .optional()
    .describe(
      "The name of the application's database. Default: `app`. A copy takes the name from its " +
        'source.',
    ),
  owner: identifier
    .optional()
    .describe("The role that owns the application's database. Default: the name of that database."),
  ownerPassword: password.default('generated'),
  superuser: z
    .union([flag, password])
    .default(false)
    .describe('Lets `postgres` log in over the network.'),
  adminKey: flag
    .default(false)
    .describe('Generates an Ed25519 key pair in the Secret `<name>-admin-key`.'),
  roles: z.record(identifier, role).default({}),
  extensions: extensions
    .default([])
    .describe("Extensions to create in the application's database."),
  databases: z
    .record(identifier, logicalDatabase)
    .default({})
    .describe('More PostgreSQL databases in the same Cluster.'),
  poolers: z
    .record(dnsLabel(30), pooler)
    .default({})
    .describe('PgBouncer poolers. Clients reach each at the Service `<name>-pooler-<key>`.'),
  services: z
    .record(dnsLabel(30), service)
    .default({})
    .describe('More Services. Each is named `<name>-<key>`.'),
  tls: tls
    .optional()
    .describe("Where the server's certificate comes from. Default: the database's own CA."),

  connections: z
    .record(mapKey(dnsLabel(63)), connection)
    .default({})
    .describe("Secrets with `DATABASE_URL`, the `PG*` values and `ca.crt`, for anyone's pods."),
  publications: z
    .record(identifier, publication)
    .default({})
    .describe('Publications for logical replication, by their name in PostgreSQL.'),
  subscriptions: z
    .record(subscriptionName, subscription)
    .default({})
    .describe("Subscriptions to another server's publication, by their name in PostgreSQL."),

  initdb: initdb
    .optional()
    .describe('Options for `initdb`. They apply only when the database is first created.'),
  load: load
    .optional()
    .describe('Loads the database from another server when it is first created.'),
  standbyOf: standbyOf
    .optional()
    .describe('Makes this database a read-only standby of a database elsewhere.'),
  copyOf: copyOf
    .optional()
    .describe("Creates this database as a copy of another, by recovering from that one's archive."),

  adopted: adopted
    .optional()
    .describe(
      'Describes a Cluster that existed before Keelson managed it. `keelson import` writes ' +
        'this.',
    ),
  rollout: rollout.optional().describe('Change it to restart the instances one at a time.'),

  backup,
  drill,
  objectives: objectives
    .optional()
    .describe('What a recovery must achieve. Each drill is compared with them.'),
  checks,
  restores: z
    .array(restoreEntry)
    .default([])
    .describe(
      'Past and pending restores, oldest first. Add new entries at the end, and keep those ' +
        'that have run.',
    ),
  retire: z
    .array(line)
    .default([])
    .describe(
      'Old Clusters to delete, with their volumes. Only a Cluster that a switch left ' +
        'hibernated can be named.',
    ),

  protect: flag.default(true).describe('Makes Kubernetes refuse to delete it, whoever asks.'),
  before: z
    .array(manifest)
    .default([])
    .describe('Objects to apply first, such as an ExternalSecret.'),
  overrides,
});

export type Database = z.output<typeof database>;

export function postgresMajor({ postgres }: Pick<Database, 'postgres'>): number {
  return parseInt(postgres);
}
