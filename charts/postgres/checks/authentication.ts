// A reload keeps the old rules if one line is wrong, so the fault shows only at the next start.
import type { Path } from '../../../core/path';
import { list, show } from '../../../core/problem';
import { ldapHbaLines } from '../../../upstream/cnpg/authentication';
import { requestedMajor } from '../../../upstream/cnpg/cluster-manifest';
import { type Line, showToken } from '../../../upstream/postgres/auth-file';
import { type HbaRule, parseHba } from '../../../upstream/postgres/hba';
import { listItems } from '../../../upstream/postgres/hba-options';
import { parseIdent } from '../../../upstream/postgres/ident';
import type { Fault } from '../../checks/locate';
import { type Rule, warnWhen, when } from '../../checks/rendered';
import type { Cluster } from '../../checks/views';

const NO_START = 'PostgreSQL would not start';
const VALIDATORS = 'oauth_validator_libraries';

/** A Cluster that names no image gets the operator's, which is the newest. */
const majorOf = (cluster: Cluster): number => requestedMajor(cluster) || 18;

function lineFaults(line: Line<object>, at: Path, harm: string, { spec }: Cluster): Fault[] {
  if (line.fault) return when(true, at, `${harm}: ${line.fault}`);
  return warnWhen(
    line.needsFile && !spec.projectedVolumeTemplate,
    at,
    `reads a file that this Cluster does not mount, and without it ${harm}; ` +
      'write its contents here, or mount it with projectedVolumeTemplate',
  );
}

function validatorFaults({ method, options }: HbaRule, at: Path, { spec }: Cluster): Fault[] {
  if (method !== 'oauth') return [];
  const [, given = ''] =
    Object.entries(spec.postgresql?.parameters ?? {}).find(
      ([name]) => name.toLowerCase() === VALIDATORS,
    ) ?? [];
  const libraries = listItems(given) ?? [given];
  const chosen = options.get('validator');
  return when(
    chosen === undefined ? libraries.length !== 1 : !libraries.includes(chosen),
    at,
    `${NO_START}: "oauth" needs a validator; list it in the parameter "${VALIDATORS}", ` +
      'and choose among several with the option "validator"',
  );
}

/** These load, but mean something else than they seem to. */
function misreadings({ address, databases, users }: HbaRule, at: Path, major: number): Fault[] {
  const pattern = [...databases, ...users].find(({ text }) => text.startsWith('/'));
  return [
    ...warnWhen(
      address && !address.network && /^([\d.*-]+|[\da-f]*:[\da-f:.]*)$/i.test(address.text),
      at,
      `${show(address?.text)} is no IP address, so it is read as a host name and matches no ` +
        'client; write it like "10.0.0.0/8"',
    ),
    ...warnWhen(
      pattern && major < 16,
      at,
      `${pattern && showToken(pattern)} is read as a name, since regular expressions need ` +
        'PostgreSQL 16; list the names',
    ),
  ];
}

/** `keelson diff` judges this for a database, but never sees the Cluster of a replica. */
function openCopy({ type, method, options }: HbaRule, at: Path): Fault[] {
  return warnWhen(
    method === 'trust' && type !== 'local' && !options.has('clientcert'),
    at,
    '"trust" lets whoever can connect read the copy without a password; use "scram-sha-256"',
  );
}

const hba: Rule<Cluster> = (cluster, { unit }) => {
  const major = majorOf(cluster);
  return parseHba(cluster.spec.postgresql?.pg_hba ?? [], major).flatMap((line) => {
    const at = ['spec', 'postgresql', 'pg_hba', line.index];
    return [
      ...lineFaults(line, at, NO_START, cluster),
      ...(line.entry ? validatorFaults(line.entry, at, cluster) : []),
      ...(line.entry ? misreadings(line.entry, at, major) : []),
      ...(line.entry && unit.role === 'replica' ? openCopy(line.entry, at) : []),
    ];
  });
};

/** One wrong line keeps the whole file from loading, the operator's own maps included. */
const ident: Rule<Cluster> = (cluster) =>
  parseIdent(cluster.spec.postgresql?.pg_ident ?? [], majorOf(cluster)).flatMap((line) => {
    const at = ['spec', 'postgresql', 'pg_ident', line.index];
    return lineFaults(line, at, 'the operator could not log in after a restart', cluster);
  });

const podSelectors: Rule<Cluster> = ({ spec: { postgresql, podSelectorRefs = [] } }) => {
  const known = podSelectorRefs.map((selector) => `\${podselector:${selector.name}}`);
  return (postgresql?.pg_hba ?? []).flatMap((line, index) => {
    const used: string[] = line.match(/\$\{[^:]+:[^}]+\}/g) ?? [];
    // Anything else of this form may be a part of a password.
    const shown = used.map((text) => (/^\$\{podselector:[\w-]+\}$/i.test(text) ? text : '${…}'));
    return when(
      used.length > 1 || used.some((reference) => !known.includes(reference)),
      ['spec', 'postgresql', 'pg_hba', index],
      `refers to ${list(shown)}; use at most one \${podselector:name}, declared in podSelectorRefs`,
    );
  });
};

const ldap: Rule<Cluster> = (cluster) => {
  const given = cluster.spec.postgresql?.ldap;
  if (!given) return [];
  const at = 'spec.postgresql.ldap';
  const [line] = parseHba(ldapHbaLines(given), majorOf(cluster));
  return [
    ...when(!given.server, at, 'has no server; give "server"'),
    ...when(
      given.bindAsAuth && given.bindSearchAuth,
      at,
      'has both bindAsAuth and bindSearchAuth; remove one of them',
    ),
    ...when(line?.fault, at, `${NO_START}: ${line?.fault}`),
  ];
};

export const AUTHENTICATION_RULES = [hba, ident, podSelectors, ldap];
