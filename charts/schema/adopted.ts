import * as z from 'zod';
import { MAX_CLUSTER_NAME } from '../../core/names';
import { dnsLabel, fields, flag, identifier, objectName, section } from './fields';
import { foreignArchive } from './store';

const { path, serverName } = foreignArchive.shape;

const archive = section({
  path: path.describe("The folder, below that of `backup.store`, that holds the server's."),
  serverName: serverName.describe('The archive that the Cluster writes. Often its own name.'),
  earlier: z
    .array(serverName)
    .default([])
    .describe("Older archives in the same folder, which a restore's `from` may name."),
  objectStore: objectName
    .optional()
    .describe('The ObjectStore that it already uses. Leave it out for an in-tree backup.'),
});

export const adopted = section({
  cluster: dnsLabel(MAX_CLUSTER_NAME).describe('The existing Cluster. It is never created.'),
  archive: archive.optional().describe('Where its backups already are. They stay there.'),
  clientsMoved: flag
    .default(false)
    .describe('No client uses `<cluster>-rw` or an old pooler any more, so a switch is allowed.'),
  serverCaSecret: objectName
    .optional()
    .describe('The CA, with its key, that signs the server. Default: `<cluster>-ca`.'),
  clientCaSecret: objectName
    .optional()
    .describe('The CA of client certificates. Default: `<cluster>-ca`.'),
  schedule: objectName
    .optional()
    .describe('The existing ScheduledBackup that `backup.schedule` takes over.'),
  schedules: z
    .record(dnsLabel(30), objectName)
    .default({})
    .describe('Existing ScheduledBackups, by their key in `backup.schedules`.'),
  poolers: z
    .record(dnsLabel(30), objectName)
    .default({})
    .describe('Existing Poolers, by their key in `poolers`. None may be `<name>-pooler-<key>`.'),
  databases: z
    .record(identifier, objectName)
    .default({})
    .describe('Existing Database objects, by the name of their database.'),
  spec: fields
    .default({})
    .describe(
      'Fields of this Cluster alone, such as `bootstrap`, `externalClusters` and ' +
        '`serviceAccountTemplate`. What a restored Cluster needs too goes in `overrides`.',
    ),
});

export type Adopted = z.output<typeof adopted>;

/** The account that an adopted Cluster names, which is then not the operator's, nor ours. */
export function givenAccount(adopted?: Adopted): string | undefined {
  const name = adopted?.spec.serviceAccountName;
  return typeof name === 'string' ? name : undefined;
}
