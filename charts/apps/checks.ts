import { type Problem, show, suggest } from '../../core/problem';
import { applicationDatabase, rolePasswords } from '../postgres/identity';
import type { App } from '../schema/app';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';

type Fault = readonly [key: string, message: string];

function oneOf(key: string, given: string | undefined, what: string, known: string[]): Fault[] {
  if (given === undefined || known.includes(given)) return [];
  return [[key, `${show(given)} is not a ${what}; ${suggest(given, known)}`]];
}

function wiringFaults(environment: Environment, app: App, name: string): Fault[] {
  const database = entryOf(environment.databases, name);
  const { owner } = applicationDatabase(environment, name);
  const logins = [owner, ...Object.keys(rolePasswords(database, owner))];
  const outside = (['dsn', 'dsnPassword'] as const).filter((key) => app[key] !== undefined);
  return [
    ...outside.map((key): Fault => [key, 'is for a database elsewhere; remove it or "database"']),
    ...oneOf('pooler', app.pooler, `pooler of ${name}`, Object.keys(database.poolers)),
    ...oneOf('role', app.role, `role of ${name} with a password`, logins),
  ];
}

function unwiredFaults(app: App): Fault[] {
  const faults = (['role', 'pooler', 'databaseName', 'verifyTls'] as const)
    .filter((key) => app[key])
    .map((key): Fault => [key, 'needs "database"; set that, or remove this']);
  if (app.dsnPassword && !app.dsn) faults.push(['dsnPassword', 'needs "dsn"; set that too']);
  if (app.kind === 'terdut' && !app.dsn) faults.push(['database', 'is missing; set it, or "dsn"']);
  return faults;
}

export function checkApps(environment: Environment): Problem[] {
  return Object.entries(environment.apps).flatMap(([name, app]) => {
    const faults =
      app.database === undefined
        ? unwiredFaults(app)
        : wiringFaults(environment, app, app.database);
    if ((app.kind === 'terdut' || app.singleton) && app.replicas > 1) {
      faults.push(['replicas', `${app.replicas} is too many for a singleton; use 1`]);
    }
    return faults.map(([key, message]) => ({ path: `apps.${name}.${key}`, message }));
  });
}
