import type { Construct } from 'constructs';
import { Application, POSTGRES_CLIENT_IMAGE } from '../../constructs/apps/application';
import { TerdutServer } from '../../constructs/apps/terdut-server';
import { GeneratedSecret, URI_PASSWORD_KEY } from '../../constructs/base/generated-secret';
import type { DatabaseConnection } from '../../constructs/postgres/database-connection';
import type { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { addAppPolicy } from '../network/network-policies';
import { serviceConnection, warnOfStandby } from '../postgres/connections';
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
  const connection = serviceConnection(identity, app);
  const { login } = connection;
  const keys = ['username', 'password', ...(login.ours ? [URI_PASSWORD_KEY] : [])];
  return {
    ...connection,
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

export function addApp(builder: UnitBuilder, name: string, identity?: DatabaseIdentity): void {
  const { environment } = builder;
  const app = entryOf(environment.apps, name);
  if (app.database !== undefined)
    warnOfStandby(builder, app.database, app, `apps.${name}.database`);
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
