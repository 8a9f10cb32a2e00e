import type { Problem } from '../../core/problem';
import { checkRoute } from '../postgres/connections';
import type { App } from '../schema/app';
import type { Environment } from '../schema/environment';

type Fault = readonly [key: string, message: string];

function wiringFaults(app: App): Fault[] {
  return (['dsn', 'dsnPassword'] as const)
    .filter((key) => app[key] !== undefined)
    .map((key): Fault => [key, 'is for a database elsewhere; remove it or "database"']);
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
    const faults = app.database === undefined ? unwiredFaults(app) : wiringFaults(app);
    if ((app.kind === 'terdut' || app.singleton) && app.replicas > 1) {
      faults.push(['replicas', `${app.replicas} is too many for a singleton; use 1`]);
    }
    return [
      ...faults.map(([key, message]) => ({ path: `apps.${name}.${key}`, message })),
      ...(app.database === undefined
        ? []
        : checkRoute(environment, app.database, app, `apps.${name}`)),
    ];
  });
}
