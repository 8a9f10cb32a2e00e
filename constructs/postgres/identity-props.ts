import type { Labels, Namespaced } from '../../core/manifest';
import { MAX_CLUSTER_NAME } from '../../core/names';
import { CHOICES, oneOf, RULES, shortName } from '../../core/value-rules';
import { byKind, either, mapOf, required, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, ISSUER_RULES, NAME_RULES } from '../base/common-rules';

/** Generated once, read from Pulumi secret config, or in a Secret that something else manages. */
export type PasswordSource =
  'generated' | { readonly config: string } | { readonly secret: string };

/** Where the server's certificate comes from. */
export type ServerTls =
  | {
      readonly kind: 'own-ca';
      /** Host names beside those of the Services. @default none */
      readonly altNames?: readonly string[];
    }
  | {
      readonly kind: 'cert-manager';
      readonly issuer: {
        readonly name: string;
        /** @default 'Issuer' */
        readonly kind?: 'Issuer' | 'ClusterIssuer';
      };
      /** Host names beside those of the Services. @default none */
      readonly altNames?: readonly string[];
    }
  | { readonly kind: 'secrets'; readonly serverSecret: string; readonly caSecret: string };

/** A further Service that leads to a database's instances. */
export interface ExtraService {
  /** @default 'primary' */
  readonly to?: 'primary' | 'replicas' | 'any';
  /** @default 'ClusterIP' */
  readonly type?: 'ClusterIP' | 'NodePort' | 'LoadBalancer';
  /** @default none */
  readonly annotations?: Labels;
}

/** What a Cluster that existed before us already has, and every later one takes over. */
export interface AdoptedIdentity {
  readonly cluster: string;
  /** An account that something else manages. @default the one that bears the Cluster's name */
  readonly account?: string;
  /** @default `<cluster>-ca` */
  readonly serverCaSecret?: string;
  /** @default `<cluster>-ca` */
  readonly clientCaSecret?: string;
}

/** A database's names, logins, Services and certificates. `name` is its primary's Service. */
export interface DatabaseIdentityProps extends Namespaced {
  /** The application's database. @default 'app' */
  readonly database?: string;
  /** @default the name of the database */
  readonly owner?: string;
  /** @default 'generated' */
  readonly ownerPassword?: PasswordSource;
  /** Lets `postgres` log in over the network. @default it cannot */
  readonly superuserPassword?: PasswordSource;
  /** By the name of the role. @default none */
  readonly rolePasswords?: Readonly<Record<string, PasswordSource>>;
  /** Generates an Ed25519 pair for administration tools. @default false */
  readonly adminKey?: boolean;
  /** @default CloudNativePG issues and renews certificates from our own CA */
  readonly tls?: ServerTls;
  /** Each gets the stable Service `<name>-pooler-<pooler>`. @default none */
  readonly poolers?: readonly string[];
  /** Each is named `<name>-<key>`. @default none */
  readonly services?: Readonly<Record<string, ExtraService>>;
  /** What `<name>-read` leads to. @default 'any' */
  readonly readFrom?: 'replicas' | 'any';
  /** How cloud identities are bound to the account. @default none */
  readonly accountAnnotations?: Labels;
  /** @default 'cluster.local' */
  readonly clusterDomain?: string;
  /** @default the database is new */
  readonly adopted?: AdoptedIdentity;
}

export const PASSWORD_FORMS = [
  oneOf('generated'),
  { config: required(RULES.configKey) },
  { secret: required(RULES.objectName) },
];

const PASSWORD_RULES = either(
  'use "generated", { config } or { secret }, never a password itself',
  ...PASSWORD_FORMS,
);

export const IDENTITY_RULES: Shape<DatabaseIdentityProps> = {
  ...NAME_RULES,
  name: required(shortName(MAX_CLUSTER_NAME)),
  database: RULES.identifier,
  owner: RULES.identifier,
  ownerPassword: PASSWORD_RULES,
  superuserPassword: PASSWORD_RULES,
  rolePasswords: mapOf(RULES.identifier, PASSWORD_RULES),
  adminKey: RULES.flag,
  tls: byKind<ServerTls>({
    'own-ca': { altNames: [RULES.line] },
    'cert-manager': { issuer: required(ISSUER_RULES), altNames: [RULES.line] },
    secrets: { serverSecret: required(RULES.objectName), caSecret: required(RULES.objectName) },
  }),
  poolers: [shortName(30)],
  services: mapOf<ExtraService>(shortName(30), {
    to: CHOICES.serviceTarget,
    type: CHOICES.serviceType,
    annotations: ANNOTATION_RULES,
  }),
  readFrom: oneOf('replicas', 'any'),
  accountAnnotations: ANNOTATION_RULES,
  clusterDomain: RULES.objectName,
  adopted: {
    cluster: required(shortName(MAX_CLUSTER_NAME)),
    account: RULES.objectName,
    serverCaSecret: RULES.objectName,
    clientCaSecret: RULES.objectName,
  },
};
