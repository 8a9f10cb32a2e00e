import * as z from 'zod';
import { flag, line, matching, namespace, objectName, refuse, section } from './fields';
import { kopiaSource } from './pgro';
import { archiveFacts, replicaFields, uuid } from './replica';
import { foreignArchive } from './store';
import { httpUrl } from './sync';

/** The fields of an entry that a source may use. Not its name, which may change. */
export const PLACEHOLDERS = ['server_id', 'replica_id', 'group_id', 'type', 'prefix'] as const;
export const PLACEHOLDER = new RegExp(`\\{(${PLACEHOLDERS.join('|')})\\}`, 'g');

const NAMED = PLACEHOLDERS.map((name) => `{${name}}`).join(', ');

/** Text that `field` accepts once its placeholders are filled in. */
function template(field: z.ZodType): z.ZodString {
  return z
    .string()
    .superRefine((given, context) => {
      const sample = given.replace(PLACEHOLDER, 'a');
      const [issue] = field.safeParse(sample).error?.issues ?? [];
      if (/[{}]/.test(sample)) refuse(context, given, `has an unknown placeholder; use ${NAMED}`);
      else if (issue) refuse(context, given, `is not allowed; ${issue.message}`);
    })
    .describe(`May hold ${NAMED}.`);
}

const kopia = section({
  ...kopiaSource.shape,
  kopiaSecret: template(objectName),
  namespace: namespace.describe("Where that Secret is. It is copied into each entry's namespace."),
});

const archives = section({
  archive: section({
    ...foreignArchive.shape,
    path: template(foreignArchive.shape.path).default(''),
    serverName: template(foreignArchive.shape.serverName),
  }),
  ...archiveFacts,
});

const databases = section({
  databases: z.record(uuid, line).describe('For each `server_id`, one of the databases.'),
});

export const SOURCE_FORMS =
  'use one of { databases }, { archive, postgres } and { kopiaSecret, namespace }';

export const worklist = section({
  owner: z
    .enum(['keelson', 'pgro'])
    .default('keelson')
    .describe('Who makes its replicas. A pgro that is connected to canopy needs no file.'),
  file: line.optional().describe('The saved list, relative to this file.'),
  url: httpUrl
    .optional()
    .describe('`keelson sync` refreshes the file from it. Default: from `canopy`, if set.'),
  secret: objectName.optional().describe('For `url`, like `canopy.secret`.'),
  source: z
    .union([kopia, archives, databases], { error: SOURCE_FORMS })
    .optional()
    .describe('Where the backups of its entries are.'),
  allowRemovals: z
    .array(matching(/^\d+-[0-9a-f]{12}$/, 'use the line that the refusal printed'))
    .default([])
    .describe('Each is consent to one mass removal, and is printed when that is refused.'),
  protect: flag
    .optional()
    .describe('Keeps its replicas from being deleted. Default: those with persistent schemas.'),
  ...replicaFields,
});

export type Worklist = z.output<typeof worklist>;
export type WorklistSource = NonNullable<Worklist['source']>;
