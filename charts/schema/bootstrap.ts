import * as z from 'zod';
import { CHOICES } from '../../core/value-rules';
import { flag, line, section, text } from '../fields/fields';
import { port } from '../fields/kubernetes';
import { identifier, secretKey } from '../fields/names';
import { foreignArchive } from './store';

const sql = z.array(text).optional();

export const remoteServer = section({
  host: line,
  port: port.optional(),
  user: identifier,
  database: identifier.optional(),
  sslMode: z.enum(CHOICES.sslMode.values).optional(),
  password: secretKey.optional(),
  sslCert: secretKey.optional(),
  sslKey: secretKey.optional(),
  sslRootCert: secretKey.optional(),
}).meta({ id: 'server' });

export const initdb = section({
  encoding: line.optional(),
  locale: line.optional(),
  localeProvider: z.enum(CHOICES.localeProvider.values).optional(),
  localeCollate: line.optional(),
  localeCType: line.optional(),
  icuLocale: line.optional(),
  builtinLocale: line.optional(),
  dataChecksums: flag.optional().describe("Turns on PostgreSQL's data checksums. Default: true."),
  walSegmentSize: z.literal(CHOICES.walSegmentSize.values).optional(),
  sql: sql.describe("SQL that the superuser runs once, in the application's database."),
  postgresSql: sql.describe('SQL that the superuser runs once, in the database `postgres`.'),
  templateSql: sql.describe('SQL that the superuser runs once, in the database `template1`.'),
});

export const load = z.discriminatedUnion('kind', [
  section({
    kind: z.literal('import'),
    from: remoteServer,
    type: z
      .enum(CHOICES.importType.values)
      .default('microservice')
      .describe(
        "`microservice` imports one database into the application's database. `monolith` imports " +
          'several, and each keeps its name.',
      ),
    databases: z.array(identifier).min(1),
    roles: z.array(identifier).optional(),
    schemaOnly: flag.optional(),
    sql: sql.describe('SQL to run after the import.'),
    pgDumpOptions: z.array(line).optional(),
    pgRestoreOptions: z.array(line).optional(),
  }),
  section({
    kind: z.literal('pg_basebackup'),
    from: remoteServer,
    quiet: flag
      .default(true)
      .describe(
        'Keeps the subscriptions and jobs that were copied from the source from running here. ' +
          'Set it to `false` once the source has stopped.',
      ),
  }),
]);

export const standbyOf = section({
  server: remoteServer.optional().describe('The standby streams WAL from this server.'),
  archive: foreignArchive
    .optional()
    .describe('The standby starts from a backup in this archive, and keeps replaying its WAL.'),
  promoted: flag
    .default(false)
    .describe('The standby stops following its source and accepts writes. You cannot undo this.'),
}).refine(
  ({ server, archive }) => server !== undefined || archive !== undefined,
  'follows nothing; give "server", "archive" or both',
);
