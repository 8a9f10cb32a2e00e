import type {
  DatabaseIdentityProps,
  PasswordSource,
} from '../../constructs/postgres/identity-props';
import type { Labels } from '../../core/manifest';
import { fieldsAt } from '../../core/path';
import { type Adopted, givenAccount } from '../schema/adopted';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { kindOf } from '../schema/store';
import {
  credentialsSecretOf,
  databaseUser,
  googleAccountOf,
  type StoreUser,
} from '../stores/archive-location';

/** A copy holds its source's database, so it takes those names unless it gives its own. */
export function applicationDatabase(
  environment: Environment,
  name: string,
  seen: readonly string[] = [],
): { database: string; owner: string } {
  const { database, owner, copyOf } = entryOf(environment.databases, name);
  const source = copyOf?.database;
  if (database !== undefined || source === undefined || seen.includes(source)) {
    return { database: database ?? 'app', owner: owner ?? database ?? 'app' };
  }
  const inherited = applicationDatabase(environment, source, [...seen, name]);
  return { ...inherited, owner: owner ?? inherited.owner };
}

/** The owner is left out even when listed as a role: two Secrets would fight over its password. */
export function rolePasswords({ roles }: Database, owner: string): Record<string, PasswordSource> {
  const entries = Object.entries(roles).flatMap(([role, { password, login, ensure }]) => {
    const source = password ?? (login && 'generated');
    return source && ensure !== 'absent' && role !== owner ? [[role, source] as const] : [];
  });
  return Object.fromEntries(entries);
}

type CloudIdentity = Record<'accountAnnotations' | 'podLabels', Labels>;

/** Binds an account to a cloud identity, for each store that it reaches without keys. */
export function cloudIdentity(environment: Environment, user: StoreUser): CloudIdentity {
  const accountAnnotations: Record<string, string> = {};
  const podLabels: Record<string, string> = {};
  // Its own store comes last, and so wins.
  for (const location of user.locations.toReversed()) {
    const { store } = location;
    if (credentialsSecretOf(location)) continue;
    const identity = kindOf(store).cloudIdentity?.(store);
    Object.assign(accountAnnotations, identity?.accountAnnotations);
    Object.assign(podLabels, identity?.podLabels);
  }
  const google = googleAccountOf(environment, user);
  if (google) accountAnnotations['iam.gke.io/gcp-service-account'] = google.email;
  return { accountAnnotations, podLabels };
}

/** No later Cluster has the template, so the account itself must keep what that gave it. */
function templateAnnotations(adopted?: Adopted): Labels {
  return fieldsAt(adopted?.spec, 'serviceAccountTemplate.metadata.annotations') as Labels;
}

export function identityProps(
  environment: Environment,
  name: string,
  instances: number,
): DatabaseIdentityProps {
  const settings = entryOf(environment.databases, name);
  const { database, owner } = applicationDatabase(environment, name);
  const { superuser, adopted } = settings;
  return {
    name,
    namespace: settings.namespace,
    database,
    owner,
    ownerPassword: settings.ownerPassword,
    superuserPassword: superuser === true ? 'generated' : superuser || undefined,
    rolePasswords: rolePasswords(settings, owner),
    adminKey: settings.adminKey,
    tls: settings.tls,
    poolers: Object.keys(settings.poolers),
    services: settings.services,
    readFrom: instances > 1 ? 'replicas' : 'any',
    accountAnnotations: {
      ...cloudIdentity(environment, databaseUser(environment, name)).accountAnnotations,
      ...templateAnnotations(adopted),
    },
    adopted: adopted && { ...adopted, account: givenAccount(adopted) },
    clusterDomain: environment.target.clusterDomain,
  };
}
