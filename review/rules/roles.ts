// Who can log in to a Cluster, and what they may do there.
import { isSame } from '../../core/diff';
import { type Fields, KINDS, type Manifest } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { fieldsAt, formatPath, listAt, textAt, valueAt } from '../../core/path';
import { plural } from '../../core/problem';
import {
  type ApplicationBootstrap,
  applicationOf,
  type ClusterManifest,
} from '../../upstream/cnpg/cluster-manifest';
import type { Comparison } from '../comparison';
import { type Edit, inWords, type Verdict } from '../edit';

const ROLES = 'spec.managed.roles';
const ATTRIBUTES = ['superuser', 'bypassrls', 'createrole', 'replication', 'createdb', 'login'];

/** The attributes and memberships that reach past what a role was granted table by table. */
const POWERS: Readonly<Record<string, string>> = {
  superuser: 'do anything, as a superuser',
  bypassrls: 'read rows that row-level security hides',
  createrole: 'create and change roles',
  replication: 'copy all the data',
  'membership of postgres': 'do anything, as a superuser',
  'membership of pg_write_all_data': 'change every table',
  'membership of pg_read_server_files': "read the server's files",
  'membership of pg_write_server_files': "write the server's files",
  'membership of pg_execute_server_program': 'run programs on the server',
};

const ASSESSED = [
  ...ATTRIBUTES,
  ...'comment connectionLimit disablePassword ensure inRoles inherit name passwordSecret'.split(
    ' ',
  ),
];

export const applicationIn = (cluster?: Manifest): ApplicationBootstrap =>
  applicationOf({ ...cluster, spec: fieldsAt(cluster, 'spec') } as ClusterManifest);

function rolesOf(cluster?: Manifest): Map<string, Fields> {
  const roles = listAt(cluster, ROLES).filter(isFields);
  return new Map(roles.map((role) => [String(role.name), role]));
}

function rightsOf(role?: Fields): string[] {
  if (!role || role.ensure === 'absent') return [];
  return [
    ...ATTRIBUTES.filter((attribute) => role[attribute] === true),
    ...(role.inherit === false ? [] : ['inherit']),
    ...listAt(role, 'inRoles').map((name) => `membership of ${String(name)}`),
  ];
}

/** PostgreSQL writes "no limit" as -1. */
export function connectionLimitOf(fields: unknown): number {
  const limit = Number(textAt(fields, 'connectionLimit') ?? -1);
  return limit < 0 ? Infinity : limit;
}

export const limitInWords = (limit: number): string =>
  limit === 0
    ? 'takes no connection at all'
    : `takes at most ${plural(limit, 'connection')}, and further clients are refused`;

function lossesOf(was: Fields, is: Fields): string[] {
  const kept = rightsOf(is);
  const lost = rightsOf(was).filter((right) => !kept.includes(right));
  const limit = connectionLimitOf(is);
  const [old, next] = [was, is].map((role) => textAt(role, 'passwordSecret.name'));
  return [
    lost.length > 0 && `loses ${inWords(lost)}, so whatever relies on that fails`,
    limit < connectionLimitOf(was) && limitInWords(limit),
    is.disablePassword === true && !was.disablePassword && 'can no longer log in with a password',
    old && next && old !== next && `gets the password in ${next}, and the old one stops working`,
  ].filter((loss) => typeof loss === 'string');
}

function verdictsOn(role: string, owner: string | undefined, was?: Fields, is?: Fields): Verdict[] {
  if (is?.ensure === 'absent') {
    if (was?.ensure === 'absent') return [];
    const message = `${role} is dropped, which ends its logins. If it owns anything, DROP ROLE fails each time that it is tried.`;
    return [{ risk: 'disruption', message, advice: 'Run REASSIGN OWNED and DROP OWNED first.' }];
  }
  if (!is) {
    if (!rightsOf(was).includes('login')) return [];
    const message = `${role} is no longer managed, but stays in PostgreSQL, where it can still log in.`;
    return [{ risk: 'exposure', message, advice: 'To drop it, keep it with ensure: "absent".' }];
  }
  const had = rightsOf(was);
  const known: typeof POWERS = {
    ...POWERS,
    [`membership of ${owner}`]: 'do all that the owner may, such as dropping its tables',
    // A role is often made for just that.
    ...(was && { 'membership of pg_read_all_data': 'read every table' }),
  };
  const powers = rightsOf(is).flatMap((right) => (had.includes(right) ? [] : (known[right] ?? [])));
  const losses = was ? lossesOf(was, is) : [];
  const keepsPassword =
    was?.passwordSecret && !is.passwordSecret && !is.disablePassword && is.login;
  return [
    ...(powers.length > 0 ? [`${role} may ${inWords(powers)}.`] : []),
    ...(keepsPassword ? [`${role} keeps its last password, which is no longer managed.`] : []),
  ]
    .map((message): Verdict => ({ risk: 'exposure', message }))
    .concat(losses.map((loss) => ({ risk: 'disruption', message: `${role} ${loss}.` })));
}

function describe(role: string, was?: Fields, is?: Fields): string {
  if (!is) return `${role} is no longer managed. It cannot log in.`;
  const rights = rightsOf(is).filter((right) => right !== 'inherit');
  const having = rights.length > 0 ? ` It has ${inWords(rights)}.` : '';
  return `${role} is ${was ? 'updated, and loses nothing' : 'created'}.${having}`;
}

function reviewRole(edit: Edit, name: string, was?: Fields, is?: Fields): void {
  const path = formatPath(['spec', 'managed', 'roles', { name }]);
  const role = `The role ${name} of ${edit.title}`;
  const fields = edit.take(...(was && is ? ASSESSED.map((key) => `${path}.${key}`) : [path]));
  const { owner } = applicationIn(edit.before);
  // The owner exists before its first entry, and goes on logging in after its last.
  const [old, next] = [was, is].map(
    (side) => side ?? (name === owner ? { login: true } : undefined),
  );
  const [first, ...others] = name === owner && !is ? [] : verdictsOn(role, owner, old, next);
  if (first ?? fields.length > 0) {
    edit.report(
      first ?? { risk: 'safe', message: describe(role, old, is ?? (next && old)) },
      fields,
    );
  }
  for (const verdict of others) edit.report(verdict);
}

function reviewSuperuser(edit: Edit): void {
  const [was, is] = [edit.before, edit.after].map(
    (side) => valueAt(side, 'spec.enableSuperuserAccess') === true,
  );
  const role = `The superuser postgres of ${edit.title}`;
  if (was !== is) {
    edit.report(
      is
        ? { risk: 'exposure', message: `${role} can log in over the network, with a password.` }
        : { risk: 'disruption', message: `${role} can no longer log in over the network.` },
      edit.take('spec.enableSuperuserAccess', 'spec.superuserSecret'),
    );
  } else if (is) {
    edit.explain(['spec.superuserSecret'], () => ({
      risk: 'disruption',
      message: `${role} takes its password from another Secret, and the old one stops working.`,
    }));
  }
}

function reviewOwner(edit: Edit): void {
  const [was, is] = [edit.before, edit.after].map((side) => applicationIn(side).secret?.name);
  if (!was || !is || was === is) return;
  const message = `The owner of ${edit.title} gets the password in ${is}. Clients that still use the one in ${was} are refused.`;
  const fields = edit.takeIf(({ path }) => /^spec\.bootstrap\.\w+\.secret\b/.test(path));
  edit.report({ risk: 'disruption', message }, fields);
}

export function reviewRoles(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster, 'change')) {
    const [was, is] = [rolesOf(edit.before), rolesOf(edit.after)];
    for (const name of new Set([...was.keys(), ...is.keys()])) {
      if (!isSame(was.get(name), is.get(name))) reviewRole(edit, name, was.get(name), is.get(name));
    }
    edit.explain([`${ROLES}[order]`], () => ({
      risk: 'safe',
      message: 'The roles are listed in another order, which changes none of them.',
    }));
    reviewSuperuser(edit);
    reviewOwner(edit);
  }
}
