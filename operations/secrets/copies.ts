import { createHmac } from 'node:crypto';
import {
  type ConnectionRecipe,
  S3_KEYS,
  type SecretRecipe,
  type SecretRequest,
} from '../../constructs/base/generated-secret';
import { IDENTITIES_FILE } from '../../constructs/base/store-identity';
import { addressUri, addressVariables } from '../../constructs/postgres/database-connection';
import type { Labels } from '../../core/manifest';

export type CopyRecipe = Extract<SecretRecipe, { kind: 'copy' }>;

/** `null` removes a key. */
export type Values = Readonly<Record<string, string | null>>;

/** Derived, so that the server and each holder agree whichever Secret is made first. */
function keysOf(identity: string, store: Labels): { accessKey: string; secretKey: string } {
  const hex = createHmac('sha512', store[S3_KEYS.secret] ?? '')
    .update(identity)
    .digest('hex');
  return { accessKey: hex.slice(0, 20), secretKey: hex.slice(20, 68) };
}

/** The Secrets that a copy is made from, each with the keys that it must have. */
export function originalsOf({ recipe }: SecretRequest): SecretRequest[] {
  if (recipe.kind !== 'copy') return [];
  const { from, keys, connection } = recipe;
  const original: SecretRequest = { ...from, recipe: { kind: 'external', keys } };
  if (!connection) return [original];
  const ca = { kind: 'external', keys: ['ca.crt'] } as const;
  return [original, { name: connection.caSecret, namespace: from.namespace, recipe: ca }];
}

/** In the order of `originalsOf`. A login's Secret may have a `ca.crt` of its own, which loses. */
export function valuesOfOriginals([original = {}, ca]: readonly Labels[]): Labels {
  return ca ? { ...original, 'ca.crt': ca['ca.crt'] ?? '' } : original;
}

function connectionValues(connection: ConnectionRecipe, originals: Labels): Values {
  const { username = '', password = '', 'ca.crt': ca = '' } = originals;
  const address = { ...connection, username };
  return {
    PGSSLMODE: null,
    PGSSLROOTCERT: null,
    ...addressVariables(address),
    PGPASSWORD: password,
    DATABASE_URL: addressUri(address, encodeURIComponent(password)),
    'ca.crt': ca,
  };
}

function wanted(recipe: CopyRecipe, original: Labels, current: Labels): Values {
  const { from, keys, optionalKeys = [], identities, connection } = recipe;
  if (connection) return connectionValues(connection, original);
  if (from.identity !== undefined) {
    const { accessKey, secretKey } = keysOf(from.identity, original);
    return { [S3_KEYS.id]: accessKey, [S3_KEYS.secret]: secretKey };
  }
  const copied = Object.fromEntries(
    [...keys, ...optionalKeys].map((key) => [key, original[key] ?? null]),
  );
  if (!identities) return copied;
  const file = identities.map(({ name, actions }) => {
    const credential = keysOf(name, original);
    return { name: credential.accessKey, credentials: [credential], actions };
  });
  // A database that has left the file may still run, so its identity stays until the store's keys
  // change.
  const earlier =
    current[S3_KEYS.secret] === original[S3_KEYS.secret] ? current[IDENTITIES_FILE] : undefined;
  const known = earlier ? (JSON.parse(earlier) as { identities: typeof file }).identities : [];
  const byName = new Map([...known, ...file].map((identity) => [identity.name, identity]));
  return { ...copied, [IDENTITIES_FILE]: JSON.stringify({ identities: [...byName.values()] }) };
}

/** What must be written for a copy to agree with the values of its originals. */
export function copyChanges(recipe: CopyRecipe, original: Labels, current: Labels): Values {
  const entries = Object.entries(wanted(recipe, original, current));
  return Object.fromEntries(entries.filter(([key, value]) => value !== (current[key] ?? null)));
}
