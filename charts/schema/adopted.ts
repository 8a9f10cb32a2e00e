import * as z from 'zod';
import { MAX_CLUSTER_NAME } from '../../core/names';
import { flag, section } from '../fields/fields';
import { clusterFields } from '../fields/kubernetes';
import { dnsLabel, identifier, objectName } from '../fields/names';
import { foreignArchive } from './store';

const { path, serverName } = foreignArchive.shape;

const archive = section({
  path: path.describe(
    "The folder that holds the server's archive, relative to the `path` of `backup.store`.",
  ),
  serverName: serverName.describe(
    "The name of the archive that the Cluster writes. It is often the Cluster's name.",
  ),
  earlier: z
    .array(serverName)
    .default([])
    .describe('Older archives in the same folder. A restore can name one of them in `from`.'),
  objectStore: objectName
    .optional()
    .describe(
      'The ObjectStore that the Cluster already uses. Leave it out if the Cluster backs up ' +
        'with `spec.backup.barmanObjectStore`.',
    ),
});

export const adopted = section({
  cluster: dnsLabel(MAX_CLUSTER_NAME).describe(
    'The name of the existing Cluster. Keelson never creates it.',
  ),
  archive: archive
    .optional()
    .describe("Where the Cluster's backups already are. Keelson does not move them."),
  clientsMoved: flag
    .default(false)
    .describe(
      'Set this once no client uses `<cluster>-rw` or an old pooler. Until then, Keelson ' +
        "refuses a restore with `mode: 'switch'`.",
    ),
  serverCaSecret: objectName
    .optional()
    .describe(
      "The Secret with the CA, and its key, that signs the server's certificate. Default: " +
        '`<cluster>-ca`.',
    ),
  clientCaSecret: objectName
    .optional()
    .describe('The Secret with the CA of client certificates. Default: `<cluster>-ca`.'),
  schedule: objectName
    .optional()
    .describe('The existing ScheduledBackup that `backup.schedule` takes over.'),
  schedules: z
    .record(dnsLabel(30), objectName)
    .default({})
    .describe(
      'The names of existing ScheduledBackups to take over. Use the same keys as in ' +
        '`backup.schedules`.',
    ),
  poolers: z
    .record(dnsLabel(30), objectName)
    .default({})
    .describe(
      'The names of existing Poolers to take over. Use the same keys as in `poolers`. No ' +
        'Pooler may be named `<name>-pooler-<key>`.',
    ),
  databases: z
    .record(identifier, objectName)
    .default({})
    .describe(
      'The names of existing Database objects to take over. Each key is the name of a ' +
        'PostgreSQL database.',
    ),
  spec: clusterFields
    .default({})
    .describe(
      'Fields for the adopted Cluster only, such as `bootstrap`, `externalClusters` and ' +
        '`serviceAccountTemplate`. If a restored Cluster needs a field too, put it in ' +
        '`overrides`.',
    ),
});

export type Adopted = z.output<typeof adopted>;

/** The account that an adopted Cluster names, which is then not the operator's, nor ours. */
export function givenAccount(adopted?: Adopted): string | undefined {
  const name = adopted?.spec.serviceAccountName;
  return typeof name === 'string' ? name : undefined;
}
