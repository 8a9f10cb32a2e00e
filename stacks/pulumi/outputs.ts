import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import { POSTGRES_PORT, stableNames } from '../../core/names';

/** How to connect to a database. None of it changes in a restore. */
export interface DatabaseOutputs {
  /** The Service that leads to the primary. */
  readonly host: string;
  readonly port: number;
  /** Where its Secrets are. */
  readonly namespace: string;
  /** The application's database, and its owner. */
  readonly database: string;
  readonly user: string;
  /** Holds `username` and `password`. */
  readonly secret: string;
  /** Holds `ca.crt`. */
  readonly caSecret: string;
  /** By their key in `poolers`. They take the same port, logins and CA. */
  readonly poolers: Readonly<Record<string, { readonly host: string }>>;
  /** Those of `roles` that log in with a password, by name. */
  readonly roles: Readonly<Record<string, { readonly user: string; readonly secret: string }>>;
}

export function outputsOf({ environment }: Rendering, plan: DatabasePlan): DatabaseOutputs {
  const { poolers = {}, roles = {} } = environment.databases[plan.name] ?? {};
  const hostOf = (service: string): string => `${service}.${plan.namespace}.svc`;
  return {
    host: hostOf(plan.name),
    port: POSTGRES_PORT,
    namespace: plan.namespace,
    database: plan.database,
    user: plan.owner.username,
    secret: plan.owner.secret,
    caSecret: plan.serverCaSecret,
    poolers: Object.fromEntries(
      Object.keys(poolers).map((key) => [
        key,
        { host: hostOf(stableNames.poolerService(plan.name, key)) },
      ]),
    ),
    roles: Object.fromEntries(
      plan.logins
        .filter(({ username }) => Object.hasOwn(roles, username))
        .map(({ username, secret }) => [username, { user: username, secret }]),
    ),
  };
}
