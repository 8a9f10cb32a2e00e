import type * as z from 'zod';
import type { Original } from '../../constructs/base/generated-secret';
import type { Traffic } from '../../constructs/base/network-policy';
import type { StoreAccess } from '../../constructs/stores/object-store';
import type { Labels, SecretKey } from '../../core/manifest';
import type { Problem } from '../../core/problem';

export type KeyNames = Partial<Record<string, string>>;
export type KeyReferences<Keys> = { [Field in keyof Keys]: SecretKey };

/** One ObjectStore's use of a folder of the store. */
export interface AccessRequest {
  readonly storeName: string;
  readonly folder: string;
  readonly readOnly?: boolean;
  /** Refers to keys of the Secret with the credentials. Nothing if the file names no Secret. */
  readonly credentials: <Keys extends KeyNames>(keys: Keys) => KeyReferences<Keys> | undefined;
  /** Refers to keys of another Secret. If that must be copied, `purpose` ends the copy's name. */
  readonly secret: <Keys extends KeyNames>(
    purpose: string,
    from: Omit<Original, 'namespace'> & { readonly namespace?: string },
    keys: Keys,
  ) => KeyReferences<Keys>;
}

/** A cloud identity that the file may name in place of a Secret. */
export interface StoreCloudIdentity<Settings> {
  readonly setting: string;
  /** `true` means that the pod gets its identity without Keelson's help. */
  readonly value?: string | true;
  readonly readOnlySetting: string;
  /** The store with the read-only identity as its only credentials, if the file names one. */
  readonly readOnlyStore?: Settings;
  readonly accountAnnotations?: Labels;
  readonly podLabels?: Labels;
}

/** The part of a `StoreCloudIdentity` that follows from the names of its two settings. */
export function identityIn<Name extends string, Store extends { [_ in Name]?: string | true }>(
  store: Store,
  setting: Name,
  readOnlySetting: Name,
): StoreCloudIdentity<Store> {
  const reader = store[readOnlySetting];
  const asReader = { ...store, credentialsSecret: undefined, [setting]: reader };
  return {
    setting,
    value: store[setting],
    readOnlySetting,
    readOnlyStore: reader ? asReader : undefined,
  };
}

/** What a kind of store may know of the environment's `target`. */
export interface StoreTarget {
  readonly kind: string;
  readonly project?: string;
}

export interface S3Settings {
  readonly bucket: string;
  readonly endpoint?: string;
  readonly endpointCA?: SecretKey;
  readonly region?: string;
  readonly credentialsSecret?: string;
  readonly readOnlySecret?: string;
  readonly keys?: KeyNames;
}

/** All that Keelson must know about one kind of store. `../store.ts` lists the kinds. */
export interface StoreKind<Schema extends z.ZodType, Settings = z.output<Schema>> {
  readonly schema: Schema;
  /** The bucket's URL, as Barman writes it. */
  url(store: Settings): string;
  /** The endpoint and credentials of an ObjectStore. */
  access(store: Settings, request: AccessRequest): StoreAccess;
  /** What a pod must reach: the store and, without a Secret, the service that issues credentials. */
  egress(store: Settings, use: { storeName: string; hasSecret: boolean }): Traffic[];
  /** Settings that contradict each other. Each path starts below `stores.<name>`. */
  check?(store: Settings, target: StoreTarget): Problem[];
  cloudIdentity?(store: Settings): StoreCloudIdentity<Settings>;
  /** For a kind where Pulumi creates a cloud account for each reader and writer. */
  readonly managedAccounts?: {
    readonly requirement: string;
    existOn(target: StoreTarget, store: Settings): boolean;
  };
  /** For a kind that speaks S3, and so can hold etcd snapshots. */
  asS3?(store: Settings): S3Settings;
}
