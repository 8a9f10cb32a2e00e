import { emit } from '../../constructs/base/emit';
import { GeneratedSecret } from '../../constructs/base/generated-secret';
import type { ServiceConnection } from '../../constructs/postgres/database-connection';
import type { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { KINDS } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import { type Problem, show, suggest } from '../../core/problem';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';
import { applicationDatabase, rolePasswords } from './identity';

/** How a client reaches a database. */
export interface Route {
  /** One of its `roles`. @default the owner */
  readonly role?: string;
  /** One of its `poolers`. @default the primary */
  readonly pooler?: string;
  /** @default the application's database */
  readonly databaseName?: string;
}

/** With the Secret of the database's own namespace. */
export function serviceConnection(
  identity: Pick<DatabaseIdentity, 'name' | 'namespace' | 'database' | 'owner' | 'roles'>,
  route: Route,
): ServiceConnection {
  const { name, namespace } = identity;
  const service = route.pooler ? stableNames.poolerService(name, route.pooler) : name;
  return {
    kind: 'service',
    host: `${service}.${namespace}.svc`,
    database: route.databaseName ?? identity.database,
    login: identity.roles.get(route.role ?? '') ?? identity.owner,
  };
}

/** `path` is where the route stands. */
export function checkRoute(
  environment: Environment,
  name: string,
  route: Route,
  path: string,
): Problem[] {
  const database = entryOf(environment.databases, name);
  const { owner } = applicationDatabase(environment, name);
  const oneOf = (key: 'pooler' | 'role', what: string, known: string[]): Problem[] => {
    const given = route[key];
    if (given === undefined || known.includes(given)) return [];
    return [
      {
        path: `${path}.${key}`,
        message: `${show(given)} is not a ${what}; ${suggest(given, known)}`,
      },
    ];
  };
  return [
    ...oneOf('pooler', `pooler of ${name}`, Object.keys(database.poolers)),
    ...oneOf('role', `role of ${name} that logs in with a password`, [
      owner,
      ...Object.keys(rolePasswords(database, owner)).filter((role) => database.roles[role]?.login),
    ]),
  ];
}

/** A standby is read-only, so its roles keep their source's passwords, whatever our Secrets say. */
export function warnOfStandby(
  builder: UnitBuilder,
  name: string,
  { role }: Route,
  path: string,
): void {
  const { standbyOf, ownerPassword, roles } = entryOf(builder.environment.databases, name);
  const { owner } = applicationDatabase(builder.environment, name);
  const isOwner = role === undefined || role === owner;
  const source = isOwner ? ownerPassword : (roles[role]?.password ?? 'generated');
  if (!standbyOf || standbyOf.promoted || source !== 'generated') return;
  const setting = `databases.${name}.${isOwner ? 'ownerPassword' : `roles.${role}.password`}`;
  builder.warn(
    path,
    `a standby accepts only its source's passwords, not a generated one; set ${setting}`,
  );
}

/** A unit of their own, so that a client's missing namespace holds up no database and no restore. */
export function addConnections(builder: UnitBuilder, identity: DatabaseIdentity): void {
  const { name, namespace, labels, serverCaSecret: caSecret } = identity;
  const entries = Object.entries(entryOf(builder.environment.databases, name).connections);
  if (entries.length === 0) return;
  const path = `databases.${name}.connections`;
  const dependsOn = [UNIT_NAMES.namespaces, UNIT_NAMES.objects, UNIT_NAMES.database(name)];
  builder.add({ name: UNIT_NAMES.connections(name), path, dependsOn }, (chart) => {
    const data = entries.map(([key, settings]) => {
      checkRoute(builder.environment, name, settings, `${path}.${key}`).forEach(builder.report);
      warnOfStandby(builder, name, settings, `${path}.${key}`);
      const { host, database, login } = serviceConnection(identity, settings);
      const { caFile, restart } = settings;
      new GeneratedSecret(chart, key, {
        name: settings.secret,
        namespace: settings.namespace,
        labels: { [LABELS.connection]: builder.environment.name },
        recipe: {
          kind: 'copy',
          from: { namespace, name: login.secret },
          keys: ['username', 'password'],
          connection: { host, database, caSecret, caFile, restart },
        },
      });
      return [
        key,
        `${settings.namespace}/${settings.secret} opens ${database} as ${login.username}, at ${host}`,
      ];
    });
    // Secrets are never rendered, so this is what shows a reviewer who gets a password.
    const metadata = { name: stableNames.connections(name), namespace, labels };
    emit(chart, KINDS.configMap, metadata, { data: Object.fromEntries(data) });
  });
}
