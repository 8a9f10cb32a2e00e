import { nearest, type Problem, show } from '../../../core/problem';
import { requestedMajor } from '../../../upstream/cnpg/cluster-manifest';
import { predefinedRoles } from '../../../upstream/postgres/predefined-roles';
import { listAt } from '../../../core/path';
import { repeated, type Rule, when } from '../../checks/rendered';
import type { Cluster } from '../../checks/views';
import type { DatabasePlan, Rendering } from '../../plans/rendering';
import type { Database } from '../../schema/database';
import { entryOf } from '../../schema/references';

const RESERVED_ROLE = /^(postgres$|streaming_replica$|pg_|cnpg_)/;
const RESERVED = 'is reserved, as are postgres, streaming_replica, pg_* and cnpg_*';

/** Why the operator would fail at this grant each time it tries. Another role may be made by SQL. */
function grantFault(granted: string, member: string, cluster: Cluster): string | undefined {
  if (granted === member) return 'is the role itself; remove it';
  const role = cluster.spec.managed?.roles?.find(({ name }) => name === granted);
  if (role?.ensure === 'absent') return 'is made absent; remove it here too';
  const major = requestedMajor(cluster);
  const known = granted.startsWith('pg_') ? predefinedRoles(major) : undefined;
  if (!known || known.includes(granted)) return undefined;
  const meant =
    known.toSorted().find((name) => name.startsWith(granted)) ?? nearest(granted, known);
  const fix = meant ? `did you mean "${meant}"?` : `use one of ${known.join(', ')}`;
  return `is no role that PostgreSQL ${major} can grant, and none named pg_* can be made; ${fix}`;
}

export const managedRoles: Rule<Cluster> = (cluster, { unit }) => {
  const { managed, bootstrap } = cluster.spec;
  const { roles = [] } = managed ?? {};
  const { owner, secret } =
    bootstrap?.initdb ?? bootstrap?.recovery ?? bootstrap?.pg_basebackup ?? {};
  const at = ['spec', 'managed', 'roles'];
  return [
    ...repeated(roles.map(({ name }) => name)).flatMap((name) =>
      when(true, at, `has ${show(name)} twice; remove one`),
    ),
    ...roles.flatMap(({ name, passwordSecret, disablePassword, ...role }) => [
      ...(role.ensure === 'absent' || unit.role === 'replica'
        ? []
        : listAt(role, 'inRoles').map(String)
      ).flatMap((granted) => {
        const fault = grantFault(granted, name, cluster);
        return when(fault, [...at, name, 'inRoles'], `${show(granted)} ${fault}`);
      }),
      ...when(RESERVED_ROLE.test(name), [...at, name], `${show(name)} ${RESERVED}; rename it`),
      ...when(
        passwordSecret && disablePassword,
        [...at, name, 'disablePassword'],
        'cannot go with a password; give the role password: false',
      ),
      ...when(
        name === owner && passwordSecret && passwordSecret.name !== secret?.name,
        [...at, name, 'passwordSecret'],
        'is a second Secret for the owner, whose password would flip between them; ' +
          'use "ownerPassword"',
      ),
    ]),
  ];
};

type Fault = readonly [key: string, message: string];

function ownerFaults(database: Database, { owner: { username }, ...plan }: DatabasePlan): Fault[] {
  const faults: Fault[] = [];
  if (RESERVED_ROLE.test(username) && !database.adopted) {
    faults.push(['owner', `${show(username)} ${RESERVED}; name another owner`]);
  }
  if (/^template[01]$/.test(plan.database)) {
    faults.push(['database', `${show(plan.database)} belongs to PostgreSQL; use another name`]);
  }
  if (!Object.hasOwn(database.roles, username)) return faults;
  const { password = database.ownerPassword, ensure, login } = entryOf(database.roles, username);
  if (JSON.stringify(password) !== JSON.stringify(database.ownerPassword)) {
    const message = 'is a second password for the owner; remove it, and use "ownerPassword"';
    faults.push([`roles.${username}.password`, message]);
  }
  if (ensure === 'absent' || !login) {
    const message = 'would lock out the owner, and every application with it; remove it';
    faults.push([`roles.${username}.${login ? 'ensure' : 'login'}`, message]);
  }
  return faults;
}

/** The operator reads the role's name from the Secret, so each role needs its own. */
function sharedSecrets({ logins }: DatabasePlan): Fault[] {
  return repeated(logins.filter(({ ours }) => !ours).map(({ secret }) => secret)).map((secret) => {
    const users = logins.filter((login) => login.secret === secret).map((login) => login.username);
    const key = users.at(-1) === 'postgres' ? 'superuser' : `roles.${users.at(-1)}.password`;
    return [key, `${users.join(' and ')} share the Secret ${show(secret)}; give each its own`];
  });
}

/** SQL may have made a role that the file lacks, so only a near miss is worth a warning. */
function misspeltRoles({ roles, databases }: Database, { owner }: DatabasePlan): Fault[] {
  const declared = [owner.username, ...Object.keys(roles)];
  const uses: Fault[] = [
    ...Object.entries(roles).flatMap(([name, { inRoles = [] }]) =>
      inRoles.map((role): Fault => [`roles.${name}.inRoles`, role]),
    ),
    ...Object.entries(databases).map(([name, entry]): Fault => [
      `databases.${name}.owner`,
      entry.owner ?? owner.username,
    ]),
  ];
  return uses.flatMap(([key, role]): Fault[] => {
    const others = declared.filter((name) => key !== `roles.${name}.inRoles` && name.length > 4);
    const meant = !declared.includes(role) && !RESERVED_ROLE.test(role) && nearest(role, others);
    if (!meant) return [];
    return [
      [
        key,
        `${show(role)} is not among the roles, so this fails unless SQL has made it; did you mean "${meant}"?`,
      ],
    ];
  });
}

export function checkLogins({ environment, databases }: Rendering): Problem[] {
  return databases.flatMap((plan) => {
    const database = entryOf(environment.databases, plan.name);
    const at = ([key, message]: Fault): Problem => ({
      path: `databases.${plan.name}.${key}`,
      message,
    });
    return [
      ...[...ownerFaults(database, plan), ...sharedSecrets(plan)].map(at),
      ...misspeltRoles(database, plan).map((fault) => ({ ...at(fault), warning: true })),
    ];
  });
}
