// The in-cluster store's own keys never leave its namespace. Each user gets keys to its folders.

export interface StoreFolder {
  readonly bucket: string;
  readonly folder: string;
}

/** One pair of keys, which follows from the store's own keys and this name. */
export interface StoreIdentity {
  readonly name: string;
  /** In SeaweedFS's words, such as `Read:backups/prod/*`. */
  readonly actions: readonly string[];
}

export interface StoreRights {
  readonly reads?: readonly StoreFolder[];
  readonly writes?: StoreFolder;
  /** Barman's retention needs it, and SeaweedFS 4.18 grants it only for a whole bucket. */
  readonly deletesInBulk?: boolean;
}

const below = ({ bucket, folder }: StoreFolder): string =>
  [bucket, folder, '*'].filter(Boolean).join('/');

/** The bare name would stand for all that is in the bucket. A pattern matches only the bucket. */
const itself = ({ bucket }: StoreFolder): string => `${bucket.slice(0, -1)}?`;

export function storeIdentity(name: string, rights: StoreRights): StoreIdentity {
  const { reads = [], writes, deletesInBulk } = rights;
  const actions = [
    ...[...reads, ...(writes ? [writes] : [])].flatMap((place) => [
      `Read:${itself(place)}`,
      `Read:${below(place)}`,
      `List:${below(place)}`,
    ]),
    ...(writes ? [`Write:${below(writes)}`] : []),
    ...(writes && deletesInBulk ? [`Write:${itself(writes)}`] : []),
  ];
  return { name, actions: [...new Set(actions)] };
}

export const IDENTITIES_FILE = 's3.json';

export const identitiesSecretOf = (store: string): string => `${store}-identities`;
export const storeOfIdentities = (secret: string): string => secret.replace(/-identities$/, '');
