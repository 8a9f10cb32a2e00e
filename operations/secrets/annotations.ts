import { scryptSync } from 'node:crypto';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Manifest } from '../../core/manifest';
import { valueAt } from '../../core/path';
import type { FieldManager, Live } from '../kubernetes/api';

/** Annotations that only operations write. */
export const SECRET_ANNOTATIONS = {
  /** On a Secret: the digest of the config value that was last seen. */
  config: 'keelson.dev/config-v1',
  /**
   * On a Secret: the digest of its copy in the store, a space, and a hash of the store's location.
   */
  kept: 'keelson.dev/kept-v1',
  /** On a Secret: changes with its password. On a pod: the values that it started with. */
  password: 'keelson.dev/password-v1',
  /** On a store's identities or a connection: a change that running pods have yet to read. */
  unloaded: 'keelson.dev/unloaded-v1',
} as const;

export function annotationOf(
  { metadata }: Pick<Manifest, 'metadata'>,
  annotation: keyof typeof SECRET_ANNOTATIONS,
): string | undefined {
  return metadata.annotations?.[SECRET_ANNOTATIONS[annotation]];
}

/** The API server knows who last wrote each key. With `stringData`, an apply owns that instead. */
export function passwordWriters({ metadata: { managedFields = [] } }: Live): FieldManager[] {
  return managedFields.filter(({ fieldsV1 }) =>
    ['f:data', 'f:stringData'].some((key) => valueAt(fieldsV1, [key, 'f:password']) !== undefined),
  );
}

/** Slow and salted, since tools show annotations, and a chosen password may be guessable. */
export function digest({ namespace, name }: SecretRequest, text: string): string {
  return scryptSync(text, `${namespace}/${name}`, 16).toString('hex');
}
