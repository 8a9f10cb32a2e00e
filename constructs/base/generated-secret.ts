import { Construct } from 'constructs';
import type { Labels, Namespaced } from '../../core/manifest';
import type { StoreIdentity } from './store-identity';

export interface Original extends Namespaced {
  /** For an in-cluster store's Secret: the copy gets only the keys of this identity. */
  readonly identity?: string;
  /** For a Secret with read-only keys: the Secret in its namespace with the keys that write. */
  readonly insteadOf?: string;
}

/** What a connection's Secret holds beside the login. */
export interface ConnectionRecipe {
  readonly host: string;
  readonly database: string;
  /** In the login's namespace. */
  readonly caSecret: string;
  /** Where clients mount `ca.crt`. @default they do not verify the server */
  readonly caFile?: string;
  /** Whether the workloads that use the Secret restart when it changes. */
  readonly restart: boolean;
}

export type SecretRecipe =
  /** Random, unless `configKey` names the Pulumi secret config that holds it. */
  | { readonly kind: 'password'; readonly username: string; readonly configKey?: string }
  | { readonly kind: 'ca'; readonly commonName: string }
  | { readonly kind: 'self-signed'; readonly commonName: string; readonly use: 'server' | 'client' }
  | { readonly kind: 'admin-key' }
  | { readonly kind: 's3-keys' }
  /** Kept in step with a Secret of another namespace. */
  | {
      readonly kind: 'copy';
      readonly from: Original;
      readonly keys: readonly string[];
      /** The copy has each of these for as long as the original does. @default none */
      readonly optionalKeys?: readonly string[];
      /** The original holds an in-cluster store's keys, and this also gets its server's file. */
      readonly identities?: readonly StoreIdentity[];
      /** The original holds a login, and this gets `DATABASE_URL`, `PG*` and `ca.crt` instead. */
      readonly connection?: ConnectionRecipe;
    }
  /** Something else manages it: we only wait until it has these keys. */
  | {
      readonly kind: 'external';
      readonly keys: readonly string[];
      readonly username?: string;
      readonly fix?: string;
    };

/** A Secret that must exist, and how to make it. */
export interface SecretRequest extends Namespaced {
  readonly labels?: Labels;
  readonly recipe: SecretRecipe;
  /** It is kept in its owner's store, encrypted to this public key. @default it is not kept */
  readonly recoveryKey?: string;
}

/** Whether clients hold a value from it that cannot be generated again. */
export function isIrreplaceable({ recipe }: SecretRequest): boolean {
  if (recipe.kind === 'password') return recipe.configKey === undefined;
  return recipe.kind === 'ca' || recipe.kind === 'admin-key';
}

export function isConnection({ recipe }: SecretRequest): boolean {
  return recipe.kind === 'copy' && recipe.connection !== undefined;
}

/** The key that holds a password percent-encoded, since the kubelet cannot encode one for a URI. */
export const URI_PASSWORD_KEY = 'uri-password';
export const S3_KEYS = { id: 'AWS_ACCESS_KEY_ID', secret: 'AWS_SECRET_ACCESS_KEY' } as const;

/**
 * A Secret that must exist and is never rendered, so that no value reaches Git.
 * `ensureSecrets` makes the ones that `secretsIn` finds.
 */
export class GeneratedSecret extends Construct {
  constructor(
    scope: Construct,
    id: string,
    readonly request: SecretRequest,
  ) {
    super(scope, id);
  }
}

export function secretsIn(scope: Construct): SecretRequest[] {
  return scope.node
    .findAll()
    .filter((construct) => construct instanceof GeneratedSecret)
    .map((secret) => secret.request);
}
