import type { Fields } from '../../../core/manifest';
import { textAt } from '../../../core/path';
import { list, type Problem, show, suggest } from '../../../core/problem';
import { parseTime } from '../../../core/time';
import { isServerEncoding, plainEncoding } from '../../../upstream/postgres/parameter-forms';
import { type Fault, isAdopted, overridePath } from '../../checks/locate';
import { repeated, type Rule, warnWhen, when } from '../../checks/rendered';
import type { Cluster } from '../../checks/views';
import type { Rendering } from '../../plans/rendering';

const METHODS = ['initdb', 'recovery', 'pg_basebackup'] as const;
const TARGETS = ['targetTime', 'targetLSN', 'targetName', 'targetXID', 'targetImmediate'] as const;
const TARGET = 'spec.bootstrap.recovery.recoveryTarget';

/** Only one of them would be rendered, and the others silently dropped. */
export function checkFirstLoads({ environment }: Rendering): Problem[] {
  return Object.entries(environment.databases).flatMap(([name, database]) => {
    // An import runs after initdb, so those two go together.
    const [first, ...others] = (['copyOf', 'standbyOf', 'load', 'initdb'] as const)
      .filter((key) => database[key] !== undefined)
      .filter((key) => key !== 'initdb' || database.load?.kind !== 'import');
    return others.map((key) => ({
      path: `databases.${name}.${key}`,
      message: `cannot go with "${first}", since a database is created from one source; remove one of them`,
    }));
  });
}

function encodingFault(settings: Fields | undefined): string | undefined {
  const given = textAt(settings, 'encoding');
  if (given === undefined || /^\d+$/.test(given)) return undefined;
  if (!isServerEncoding(given))
    return `${show(given)} is no encoding of a server; use one such as "UTF8"`;
  const locale = textAt(settings, 'localeCType') ?? textAt(settings, 'locale') ?? '';
  if (!/\.utf-?8/i.test(locale) || /^(utf8|unicode|sqlascii)$/.test(plainEncoding(given)))
    return undefined;
  return `${show(given)} does not match the locale ${show(locale)}; use "UTF8", or another locale`;
}

export function localeFaults(settings: Fields | undefined, at: string): Fault[] {
  const providers = { icuLocale: 'icu', icuRules: 'icu', builtinLocale: 'builtin' };
  const fault = encodingFault(settings);
  return [
    ...when(fault, `${at}.encoding`, fault ?? ''),
    ...Object.entries(providers).flatMap(([field, provider]) =>
      when(
        settings?.[field] !== undefined && settings.localeProvider !== provider,
        `${at}.${field}`,
        `${show(settings?.[field])} needs localeProvider "${provider}"; set that, or remove this`,
      ),
    ),
  ];
}

const oneMethod: Rule<Cluster> = ({ spec: { bootstrap = {}, replica } }, subject) => {
  const given = METHODS.filter((method) => bootstrap[method]);
  return [
    ...when(
      given.length > 1,
      'spec.bootstrap',
      `has ${list(given)}, but only one is allowed; to recover, use "restores" or "copyOf"`,
    ),
    ...when(
      bootstrap.recovery?.backup && !isAdopted(subject),
      'spec.bootstrap.recovery.backup',
      'cannot read the backups of the plugin; add a restore with to: { backup } instead',
    ),
    ...when(
      replica?.enabled && !bootstrap.recovery && !bootstrap.pg_basebackup && !isAdopted(subject),
      'spec.replica',
      'needs a copy of its source to start from; use "standbyOf" instead',
    ),
    ...when(
      replica?.primary && replica.enabled !== undefined,
      'spec.replica.primary',
      'cannot go with "enabled"; set that to null',
    ),
    ...when(
      replica?.promotionToken && (replica.enabled || replica.minApplyDelay),
      'spec.replica.promotionToken',
      'is only for a promoted standby with no minApplyDelay; remove it',
    ),
    ...localeFaults(bootstrap.initdb, 'spec.bootstrap.initdb'),
  ];
};

const sources: Rule<Cluster> = ({ spec: { bootstrap, replica, externalClusters = [] } }) => {
  const names = externalClusters.map(({ name }) => name);
  const references = {
    'spec.bootstrap.recovery.source': bootstrap?.recovery?.source,
    'spec.bootstrap.pg_basebackup.source': bootstrap?.pg_basebackup?.source,
    'spec.bootstrap.initdb.import.source': bootstrap?.initdb?.import?.source.externalCluster,
    'spec.replica.source': replica?.source,
    'spec.replica.self': replica?.self,
    'spec.replica.primary': replica?.primary,
  };
  return [
    ...Object.entries(references).flatMap(([at, name]) =>
      name === undefined || names.includes(name)
        ? []
        : when(true, at, `${show(name)} is not in externalClusters; ${suggest(name, names)}`),
    ),
    ...repeated(names).flatMap((name) =>
      when(true, 'spec.externalClusters', `has ${show(name)} twice; rename one`),
    ),
    ...externalClusters.flatMap(({ name, connectionParameters, plugin, barmanObjectStore }) => [
      ...when(
        !connectionParameters && !plugin && !barmanObjectStore,
        ['spec', 'externalClusters', name],
        'leads nowhere; give "connectionParameters" or "plugin"',
      ),
      ...when(
        /^\.\.?$|[/\\]/.test(name),
        ['spec', 'externalClusters', name, 'name'],
        `${show(name)} becomes the name of a folder; use letters, digits and dashes`,
      ),
    ]),
  ];
};

const logicalImport: Rule<Cluster> = ({ spec }) => {
  const load = spec.bootstrap?.initdb?.import;
  if (!load) return [];
  const { databases, roles = [], postImportApplicationSQL: sql = [] } = load;
  const at = 'spec.bootstrap.initdb.import';
  if (load.type === 'microservice') {
    const fix = 'or set type: "monolith"';
    return [
      ...when(
        databases.length > 1 || databases[0]?.includes('*'),
        `${at}.databases`,
        `has ${list(databases)}, but a microservice import takes one database; name one, ${fix}`,
      ),
      ...when(roles.length, `${at}.roles`, `a microservice import takes none; remove them, ${fix}`),
    ];
  }
  return [
    ...Object.entries({ databases, roles }).flatMap(([key, names]) =>
      when(
        names.length > 1 && names.includes('*'),
        `${at}.${key}`,
        'has "*" beside other names; give one or the other',
      ),
    ),
    ...when(
      sql.length,
      `${at}.postImportApplicationSQL`,
      'runs only after a microservice import; remove it',
    ),
  ];
};

/**
 * CloudNativePG admits a time without a zone, or with a space and a `Z`; the recovery then fails.
 */
function timeFaults(time: string): Fault[] {
  const parsed = parseTime(time);
  const at = `${TARGET}.targetTime`;
  if ('fault' in parsed) return when(true, at, `${show(time)} ${parsed.fault}`);
  return when(
    !/^\S{10}[T ]\d\d:\d\d:\d\d(\.\d+)?[+-]\d\d:\d\d$/.test(time),
    at,
    `${show(time)} can stop PostgreSQL from starting; write "${parsed.time}"`,
  );
}

const recoveryTarget: Rule<Cluster> = ({ spec }, subject) => {
  const { recoveryTarget: target, volumeSnapshots } = spec.bootstrap?.recovery ?? {};
  if (!target || isAdopted(subject)) return [];
  const given = TARGETS.filter((key) => target[key] !== undefined);
  const unordered = given.find((key) => key !== 'targetTime' && key !== 'targetLSN');
  const { targetXID = '0', targetName = '', targetTime, backupID } = target;
  return [
    ...when(
      given.length > 1,
      TARGET,
      `has ${list(given)}, but only one is allowed; remove the rest`,
    ),
    ...when(
      unordered && !backupID && !volumeSnapshots,
      `${TARGET}.${unordered}`,
      'does not tell which backup to start from; give "backupID" too',
    ),
    ...when(
      !/^\d+$/.test(targetXID) || Number(targetXID) >= 2 ** 32,
      `${TARGET}.targetXID`,
      `${show(targetXID)} is not a transaction id; use a number below 2^32, without its epoch`,
    ),
    ...when(
      new TextEncoder().encode(targetName).length > 63 || /\p{Cc}/u.test(targetName),
      `${TARGET}.targetName`,
      `${show(targetName)} is not the name of a restore point; use up to 63 bytes, with no control characters`,
    ),
    ...(targetTime === undefined ? [] : timeFaults(targetTime)),
    ...warnWhen(
      subject.plan && overridePath(subject, TARGET.split('.')),
      TARGET,
      'will also change the target of every later restore; remove it once this one is done',
    ),
  ];
};

export const BOOTSTRAP_RULES = [oneMethod, sources, logicalImport, recoveryTarget];
