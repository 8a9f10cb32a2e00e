import type { Construct } from 'constructs';
import { Application, POSTGRES_CLIENT_IMAGE } from '../../constructs/apps/application';
import { TerdutServer } from '../../constructs/apps/terdut-server';
import { GeneratedSecret, URI_PASSWORD_KEY } from '../../constructs/base/generated-secret';
import type { DatabaseConnection } from '../../constructs/postgres/database-connection';
import type { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { stableNames } from '../../core/names';
import { addAppPolicy } from '../network/network-policies';
import { applicationDatabase } from '../postgres/identity';
import { postgresImage } from '../postgres/postgres-image';
import type { App } from '../schema/app';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { imagePull, replaceImage } from '../units/images';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

function connect(
  scope: Construct,
  name: string,
  app: App,
  identity: DatabaseIdentity,
): DatabaseConnection {
  const { namespace } = app;
  const nearby = (secret: string, copy: string, keys: string[]): string => {
    if (namespace === identity.namespace) return secret;
    const from = { namespace: identity.namespace, name: secret };
    new GeneratedSecret(scope, copy, {
      name: copy,
      namespace,
      recipe: { kind: 'copy', from, keys },
    });
    return copy;
  };
  const login = identity.roles.get(app.role ?? '') ?? identity.owner;
  const keys = ['username', 'password', ...(login.ours ? [URI_PASSWORD_KEY] : [])];
  const service = app.pooler ? stableNames.poolerService(identity.name, app.pooler) : identity.name;
  return {
    kind: 'service',
    host: `${service}.${identity.namespace}.svc`,
    database: app.databaseName ?? identity.database,
    login: { ...login, secret: nearby(login.secret, `${name}-database`, keys) },
    caSecret: app.verifyTls
      ? nearby(identity.serverCaSecret, `${name}-database-ca`, ['ca.crt'])
      : undefined,
  };
}

/** The database's own image, which its nodes and its registry already have. */
function waitImage(environment: Environment, { database }: App): string {
  return database === undefined
    ? replaceImage(environment, POSTGRES_CLIENT_IMAGE)
    : postgresImage(environment, entryOf(environment.databases, database));
}

/** A standby is read-only, so its roles keep their source's passwords, whatever our Secrets say. */
function warnOfStandby(builder: UnitBuilder, name: string, { database, role }: App): void {
  if (database === undefined) return;
  const { standbyOf, ownerPassword, roles } = entryOf(builder.environment.databases, database);
  const { owner } = applicationDatabase(builder.environment, database);
  const isOwner = role === undefined || role === owner;
  const source = isOwner ? ownerPassword : (roles[role]?.password ?? 'generated');
  if (!standbyOf || standbyOf.promoted || source !== 'generated') return;
  const setting = `databases.${database}.${isOwner ? 'ownerPassword' : `roles.${role}.password`}`;
  builder.warn(
    `apps.${name}.database`,
    `a standby accepts only its source's passwords, not a generated one; set ${setting}`,
  );
}

export function addApp(builder: UnitBuilder, name: string, identity?: DatabaseIdentity): void {
  const { environment } = builder;
  const app = entryOf(environment.apps, name);
  warnOfStandby(builder, name, app);
  const dependsOn = [
    UNIT_NAMES.namespaces,
    UNIT_NAMES.objects,
    ...(identity ? [UNIT_NAMES.database(identity.name)] : []),
  ];
  const unit = { name: UNIT_NAMES.app(name), path: `apps.${name}`, dependsOn };
  builder.add({ ...unit, role: 'app', overrides: app.overrides }, (chart) => {
    addAppPolicy(chart, environment, name);
    const outside = app.dsn
      ? ({ kind: 'dsn', dsn: app.dsn, password: app.dsnPassword } as const)
      : undefined;
    const database = identity ? connect(chart, name, app, identity) : outside;
    const shared = {
      name,
      image: replaceImage(environment, app.image),
      imagePull: imagePull(environment),
      waitImage: waitImage(environment, app),
    };
    return app.kind === 'terdut' && database
      ? new TerdutServer(chart, 'App', { ...app, ...shared, database })
      : new Application(chart, 'App', { ...app, ...shared, database });
  });
}
