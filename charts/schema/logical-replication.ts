import * as z from 'zod';
import { flag, mapKey, matching, refuse, scalar, section } from '../fields/fields';
import { identifier } from '../fields/names';
import { remoteServer } from './bootstrap';

const database = identifier
  .optional()
  .describe("The PostgreSQL database that holds it. Default: the application's database.");

const options = z.record(
  mapKey(matching(/^[a-z_]+$/, 'use the name of an option of WITH, such as "streaming"')),
  scalar,
);

const table = z
  .union([
    z.string(),
    section({
      name: identifier,
      schema: identifier.default('public'),
      columns: z.array(identifier).min(1).optional().describe('Default: every column.'),
    }),
  ])
  .transform((given, context) => {
    if (typeof given !== 'string') return given;
    const [, schema = 'public', name] =
      /^(?:([a-z_][a-z\d_$]{0,62})\.)?([a-z_][a-z\d_$]{0,62})$/.exec(given) ?? [];
    const fault = 'is not a plain "table" or "schema.table" in lower case; give { schema, name }';
    return name ? { schema, name } : refuse(context, given, fault);
  });

export const publication = section({
  database,
  allTables: flag.optional().describe('Publishes every table, and those created later.'),
  tables: z.array(table).min(1).optional().describe('Each must exist already.'),
  schemas: z
    .array(identifier)
    .min(1)
    .optional()
    .describe('Publishes every table of these schemas. Needs PostgreSQL 15.'),
  parameters: options.optional().describe('The options of `CREATE PUBLICATION … WITH`.'),
}).refine(
  ({ allTables, tables, schemas }) => Boolean(allTables) !== Boolean(tables ?? schemas),
  'needs either "allTables: true", or "tables" or "schemas"; give one of the two',
);

/** It also names the slot on the publisher. */
export const subscriptionName = matching(
  /^[a-z0-9_]{1,63}$/,
  'use up to 63 lower-case letters, digits and underscores, as for a replication slot',
);

export const subscription = section({
  database,
  from: remoteServer.describe(
    'The publisher. Name its `database`, and a `user` with `REPLICATION`.',
  ),
  publication: identifier,
  parameters: options.optional().describe('The options of `CREATE SUBSCRIPTION … WITH`.'),
}).refine(({ from }) => from.database !== undefined, {
  path: ['from'],
  error: 'lacks "database"; name the one that holds the publication',
});
