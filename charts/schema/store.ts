import * as z from 'zod';
import { RULES } from '../../core/value-rules';
import { inForm, line, section } from '../fields/fields';
import { objectName } from '../fields/names';
import { azure } from '../store-kinds/azure';
import { gcs } from '../store-kinds/gcs';
import { inCluster } from '../store-kinds/in-cluster';
import { s3 } from '../store-kinds/s3';
import { folder } from '../store-kinds/store-fields';
import type { StoreKind } from '../store-kinds/store-kind';

const STORE_KINDS = [s3, gcs, azure, inCluster] as const;

const [first, ...others] = STORE_KINDS;
export const store = z.discriminatedUnion('kind', [
  first.schema,
  ...others.map(({ schema }) => schema),
]);
export type Store = z.output<typeof store>;

export function kindOf({ kind }: Store): StoreKind<z.ZodType, Store> {
  const found = STORE_KINDS.find(({ schema }) => schema.shape.kind.value === kind);
  if (!found) throw new Error(`the store kind ${kind} was not checked`);
  return found;
}

export const foreignArchive = section({
  store: line,
  path: folder
    .default('')
    .describe("The folder that holds the server's archive, relative to the store's `path`."),
  serverName: inForm(RULES.serverName),
  credentialsSecret: objectName
    .optional()
    .describe("A Secret to read the archive with, instead of the store's."),
}).meta({ id: 'archive' });
