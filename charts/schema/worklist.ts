import * as z from 'zod';
import { flag, line, matching, refuse, section } from '../fields/fields';
import { namespace, objectName } from '../fields/names';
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
  namespace: namespace.describe(
    "The namespace of that Secret. Keelson copies the Secret into each entry's namespace.",
  ),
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
  databases: z
    .record(uuid, line)
    .describe(
      "Each key is an entry's `machine_id` or `server_id`, and its value is a key of the environment's `databases`.",
    ),
});

export const SOURCE_FORMS =
  'use one of { databases }, { archive, postgres } and { kopiaSecret, namespace }';

export const worklist = section({
  owner: z
    .enum(['keelson', 'pgro'])
    .default('keelson')
    .describe(
      "Who creates the worklist's replicas. If that is pgro, connected to canopy, `file` is " +
        'not needed.',
    ),
  file: line.optional().describe('The path of the saved list, relative to this file.'),
  url: httpUrl
    .optional()
    .describe(
      '`keelson sync` downloads the list from this URL into `file`. Default: from `canopy`, if ' +
        'that is set.',
    ),
  secret: objectName
    .optional()
    .describe('A Secret for `url`, with the same keys as `canopy.secret`.'),
  advertise: flag
    .optional()
    .describe(
      "`keelson sync` tells canopy this environment's intents, in place of all that the device " +
        'had. Default: true, unless `url` is set or pgro seems to share the device.',
    ),
  source: z
    .union([kopia, archives, databases], { error: SOURCE_FORMS })
    .optional()
    .describe("Where the backups of the worklist's entries are."),
  allowRemovals: z
    .array(matching(/^\d+-[0-9a-f]{12}$/, 'use the line that the refusal printed'))
    .default([])
    .describe(
      'Keelson refuses a list that drops many entries at once, and prints a value. Add that ' +
        'value here to allow that one removal.',
    ),
  protect: flag
    .optional()
    .describe(
      "Makes Kubernetes refuse to delete the worklist's replicas. Default: only those with " +
        'persistent schemas are protected.',
    ),
  ...replicaFields,
});

export type Worklist = z.output<typeof worklist>;
export type WorklistSource = NonNullable<Worklist['source']>;
