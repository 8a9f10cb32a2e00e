import { scryptSync } from 'node:crypto';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Manifest } from '../../core/manifest';
import { valueAt } from '../../core/path';

/** Annotations that only operations write. */
export const MARKS = {
  /** On a Secret: the digest of the config value that was last seen. */
  config: 'keelson.dev/config-v1',
  /** On a Secret: the digest of what the store holds of it, and after a space, of where. */
  kept: 'keelson.dev/kept-v1',
  /** On a Secret: new with each password. On an application's pods: those that they started with. */
  password: 'keelson.dev/password-v1',
  /** On an in-cluster store's identities: a change that its server has yet to read. */
  unloaded: 'keelson.dev/unloaded-v1',
} as const;

export function markOf(
  { metadata }: Pick<Manifest, 'metadata'>,
  mark: keyof typeof MARKS,
): string | undefined {
  return metadata.annotations?.[MARKS[mark]];
}

interface Writer {
  readonly manager?: string;
  /** Of its last change to the Secret. */
  readonly time?: string;
  readonly fieldsV1?: unknown;
}

/** The API server knows who last wrote each key. With `stringData`, an apply owns that instead. */
export function passwordWriters({ metadata }: Pick<Manifest, 'metadata'>): Writer[] {
  const { managedFields = [] } = metadata as { readonly managedFields?: readonly Writer[] };
  return managedFields.filter(({ fieldsV1 }) =>
    ['f:data', 'f:stringData'].some((key) => valueAt(fieldsV1, [key, 'f:password']) !== undefined),
  );
}

/** Slow and salted, since tools show annotations, and a chosen password may be guessable. */
export function digest({ namespace, name }: SecretRequest, text: string): string {
  return scryptSync(text, `${namespace}/${name}`, 16).toString('hex');
}
