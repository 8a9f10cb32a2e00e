// Who can log in to a Cluster: its pg_hba, ldap and pg_ident. No side holds a replica's Cluster.
import { isSame } from '../../core/diff';
import { KINDS, type Manifest } from '../../core/manifest';
import { listAt, textAt, valueAt } from '../../core/path';
import { FIRST_HBA_LINES, lastHbaLine, ldapHbaLines } from '../../upstream/cnpg/authentication';
import { ServerParameters } from '../../upstream/cnpg/parameters';
import type { HbaRule } from '../../upstream/postgres/hba';
import { type Mapping, parseIdent } from '../../upstream/postgres/ident';
import type { Comparison } from '../comparison';
import { type Edit, inWords, type Verdict } from '../edit';
import { hbaVerdicts, isLikely, rulesOf } from './hba';
import { type Login, shifts, transportOf } from './hba-logins';
import { takesPassword } from './hba-methods';
import { applicationIn } from './roles';
import { majorOf } from './versions';

const HBA = 'spec.postgresql.pg_hba';
const LDAP = 'spec.postgresql.ldap';
const IDENT = 'spec.postgresql.pg_ident';

const linesAt = (cluster: unknown, path: string): string[] => listAt(cluster, path).map(String);
const titleOf = ({ title, object }: Edit): string => title || `Cluster ${object.metadata.name}`;
const versionOf = ({ object }: Edit): number => majorOf(object) ?? 18;

const differs = ({ before, after }: Edit, path: string): boolean =>
  !isSame(valueAt(before, path), valueAt(after, path));

/** The whole file. For a Cluster that does not exist yet, it has only the operator's lines. */
function fileOf(edit: Edit, cluster: Manifest | undefined): HbaRule[] | undefined {
  const major = versionOf(edit);
  const ldap = ldapHbaLines(valueAt(cluster, LDAP));
  const own = linesAt(cluster, HBA);
  return rulesOf([...FIRST_HBA_LINES, ...own, '', ...ldap, lastHbaLine(major)], major);
}

const storesMd5 = ({ after }: Edit): boolean =>
  ServerParameters.of(after).value('password_encryption') === 'md5';

/** No client relies yet on a new role, or on a new database. */
function usedLogins({ before, after }: Edit): (login: Login) => boolean {
  const [was = [], is = []] = [before, after].map((cluster) =>
    listAt(cluster, 'spec.managed.roles').map((role) => textAt(role, 'name')),
  );
  const added = new Set(is.filter((name) => !was.includes(name)));
  return ({ 2: users = [] }) =>
    before !== undefined && !users.some(({ kind, key }) => kind === 'name' && added.has(key));
}

/** A new database cuts nobody off, but its owner's Secret should open it from somewhere. */
function ownerVerdicts(edit: Edit, after: readonly HbaRule[]): Verdict[] {
  if (edit.before || !valueAt(edit.object, 'spec')) return [];
  const { database = 'app', owner = 'app' } = applicationIn(edit.object);
  const [first, second] = [database, owner].map((name) => `"${`${name}`.replaceAll('"', '""')}"`);
  const owners = rulesOf([`host ${first} ${second} all md5`], versionOf(edit))?.slice(0, 1) ?? [];
  const ways = shifts(
    owners,
    after,
    versionOf(edit),
    ({ is, login }) =>
      takesPassword(is) && transportOf(login) !== 'local' && isLikely(login, after),
  );
  if (!ways.next().done) return [];
  const message =
    `In the ${titleOf(edit)}, every login of the owner ${owner} with its password is rejected, ` +
    'so a client that uses its Secret cannot log in.';
  const advice = `To let it in, start with "hostssl ${database} ${owner} all scram-sha-256".`;
  return [{ risk: 'disruption', message, advice }];
}

function mappingsOf(edit: Edit, cluster: Manifest | undefined): Map<string, Mapping> | undefined {
  const lines = parseIdent(linesAt(cluster, IDENT), versionOf(edit));
  const mappings = lines.flatMap(({ entry }) => entry ?? []);
  if (mappings.length < lines.length) return undefined;
  // Quotes matter only around what would otherwise stand for several roles.
  const keyOf = ({ map, systemUser, role }: Mapping): string =>
    JSON.stringify([map, systemUser.text, role.text, /^(all$|\+)/.test(role.text) && role.quoted]);
  return new Map(mappings.map((mapping) => [keyOf(mapping), mapping]));
}

/** A map that only one side uses comes or goes with its line of pg_hba, which has the verdict. */
function identVerdicts(edit: Edit, files: readonly (readonly HbaRule[])[]): Verdict[] | undefined {
  const [was, is] = [mappingsOf(edit, edit.before), mappingsOf(edit, edit.after)];
  if (!was || !is) return undefined;
  const isUsed = ({ map }: Mapping): boolean =>
    files.every((rules) => rules.some(({ options }) => options.get('map') === map));
  const only = (one: typeof was, other: typeof was, verb: string): string[] =>
    [...one]
      .filter(([key, mapping]) => !other.has(key) && isUsed(mapping))
      .map(([, { systemUser, role }]) => `${systemUser.text} ${verb} log in as ${role.text}`);
  const changes = [
    ['disruption', only(was, is, 'can no longer')],
    ['exposure', only(is, was, 'can now')],
  ] as const;
  return changes
    .filter(([, said]) => said.length > 0)
    .map(([risk, said]) => ({
      risk,
      message: `By the pg_ident of the ${titleOf(edit)}, ${inWords(said)}.`,
    }));
}

/** A restore has taken every field, and a new Cluster's stay with it. Harm is reported anyway. */
function report(edit: Edit, paths: string[], verdicts: readonly Verdict[], harmless: string): void {
  for (const verdict of verdicts) {
    if (edit.before || verdict.risk !== 'not-assessed') edit.report(verdict, edit.take(...paths));
  }
  edit.explain(paths, () => ({ risk: 'safe', message: harmless }));
}

function reviewCluster(edit: Edit): void {
  const [before, after] = [fileOf(edit, edit.before), fileOf(edit, edit.after)];
  if (!before || !after) return;
  const title = titleOf(edit);
  if (differs(edit, HBA) || differs(edit, LDAP)) {
    const verdicts = [
      ...ownerVerdicts(edit, after),
      ...hbaVerdicts({
        before,
        after,
        title,
        fixed: FIRST_HBA_LINES.length,
        major: versionOf(edit),
        storesMd5: storesMd5(edit),
        isInUse: usedLogins(edit),
      }),
    ];
    const harmless =
      `The ${title} reloads its login rules. ` + 'No login is cut off, and no check gets weaker.';
    report(edit, [HBA, LDAP], verdicts, harmless);
  }
  const mapped = differs(edit, IDENT) && identVerdicts(edit, [before, after]);
  if (mapped) {
    report(edit, [IDENT], mapped, `No map that the ${title} already uses gains or loses a name.`);
  }
}

export function reviewAuthentication(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster)) {
    if (edit.after && [HBA, LDAP, IDENT].some((path) => differs(edit, path))) reviewCluster(edit);
  }
}
