import * as z from 'zod';
import { RULES } from '../../core/value-rules';
import { flag, inForm, inRange, line, scalar, section } from '../fields/fields';
import { overrides, podFields, port, probeFields } from '../fields/kubernetes';
import {
  identifier,
  imageName,
  namespace,
  objectName,
  secretKey,
  variableName,
} from '../fields/names';

const probe = section({
  path: inForm(RULES.httpPath)
    .optional()
    .describe('The probe sends an HTTP GET to this path. Default: it only opens a TCP connection.'),
  ...probeFields,
}).meta({ id: 'applicationProbe' });

const passwordFreeDsn = line.refine((dsn) => !/\/\/[^/@]*:.*@|password\s*=/i.test(dsn), {
  error: 'holds a password, which would reach Git; give "dsnPassword", or the DSN as a Secret key',
  params: { secret: true },
});

const common = {
  namespace,
  image: imageName,
  replicas: inRange(RULES.appReplicas).default(1),
  command: z.array(z.string()).optional(),
  args: z.array(z.string()).optional(),
  database: line.optional().describe('The database to connect to, as a key of `databases`.'),
  role: identifier
    .optional()
    .describe("The role to log in as, from that database's `roles`. Default: the owner."),
  databaseName: identifier
    .optional()
    .describe("The PostgreSQL database to open. Default: the application's database."),
  pooler: line
    .optional()
    .describe("The pooler to connect through, as a key of that database's `poolers`."),
  verifyTls: flag.default(false).describe('Mounts the CA and sets `sslmode=verify-full`.'),
  dsn: z
    .union([passwordFreeDsn, secretKey])
    .optional()
    .describe('The connection string of a database that is not in this environment.'),
  dsnPassword: secretKey.optional(),
  env: z.record(variableName, z.union([scalar, secretKey])).default({}),
  envFromSecrets: z.array(objectName).optional(),
  probes: section({
    startup: probe.optional(),
    readiness: probe.optional(),
    liveness: probe.optional(),
  }).optional(),
  ...podFields,
  user: inRange(RULES.userId)
    .optional()
    .describe('The uid and gid that the container runs as. Default: 1000.'),
  writableRoot: flag
    .optional()
    .describe(
      'Lets the container write to its root filesystem. By default it can write only to `/tmp`.',
    ),
  wait: flag
    .default(true)
    .describe("Whether `pulumi up` waits for the application's pods to be ready."),
  overrides,
};

const generic = section({
  kind: z.literal('generic').optional(),
  ...common,
  port,
  singleton: flag
    .default(false)
    .describe(
      'Never runs two pods at once: there is one replica, and the update strategy is ' +
        '`Recreate`.',
    ),
});

const terdut = section({
  kind: z.literal('terdut'),
  ...common,
  port: port.default(8080),
  hostname: objectName.describe('The host name at which users reach the server over HTTPS.'),
  passwordLogin: flag,
  sweeper: section({ staleAfter: line.optional(), archiveAfter: line.optional() }).optional(),
  deadman: section({
    matchers: line.optional(),
    timeout: line.optional(),
    severity: line.optional(),
  }).optional(),
  ntfy: section({
    url: line,
    fallbackTopic: line.optional(),
    repeat: line.optional(),
    token: secretKey.optional(),
  }).optional(),
  oidc: section({
    issuer: line,
    clientId: line,
    name: line.optional(),
    scopes: line.optional(),
    sessionMaxAge: line.optional(),
    clientSecret: secretKey.optional(),
    allowedGroups: z.array(line).optional(),
    adminGroup: line.optional(),
  }).optional(),
});

export const app = z.discriminatedUnion('kind', [generic, terdut], {
  error: ({ code }) => (code === 'invalid_union' ? 'use "terdut", or leave it out' : undefined),
});
export type App = z.output<typeof app>;
