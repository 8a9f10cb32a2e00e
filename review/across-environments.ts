// What a change does to the databases that read another one, in any environment.
import {
  type ArchiveFinder,
  archiveFinder,
  clashesOf,
  isInCluster,
  type NamedSide,
  writtenBy,
} from '../charts/environment/clashes';
import type { Side } from '../charts/environment/side';
import { isSame } from '../core/diff';
import { groupBy } from '../core/group-by';
import { describeObject, isKind, KINDS, type Manifest } from '../core/manifest';
import { listAt, textAt, valueAt } from '../core/path';
import type { Change } from './change';
import { asApplied } from './comparison';
import { ownerStoredIn } from './data-owners';
import { archiveOf } from './rules/backups';
import { isStandby, sourcePath } from './rules/standbys';
import { majorOf } from './rules/versions';

const applied = (side: Side): Side => ({ ...side, objects: asApplied(side.objects) });
const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

/** A database whose history ends, or goes on somewhere else. */
interface Departure {
  readonly title: string;
  readonly environment: string;
  readonly context?: string;
  readonly why: string;
  readonly archive?: string;
  /** The names by which it is streamed from. None if those who stream can go on. */
  readonly hosts: readonly unknown[];
  readonly next?: Manifest;
}

function databasesOf(side?: Side): Map<string, [Manifest, ...Manifest[]]> {
  return groupBy(side?.objects ?? [], (object) =>
    isKind(object, KINDS.cluster) ? ownerStoredIn(object)?.title : undefined,
  );
}

function departuresOf(base: Side, head?: Side): Departure[] {
  const [old, next] = [archiveFinder(base), head && archiveFinder(head)];
  const later = databasesOf(head);
  return [...databasesOf(base)].flatMap(([title, [before]]) => {
    const [after] = later.get(title) ?? [];
    const archive = writtenBy(before, old);
    const [was, is] = [base, head].map((side) => side?.facts?.holders?.[title]?.history ?? []);
    const isNewHistory = !after || !isSame(was, is);
    if (!isNewHistory && (!archive || (next && archive === writtenBy(after, next)))) return [];
    const isUpgrade = majorOf(after) !== majorOf(before);
    const fate = isUpgrade ? `is upgraded to PostgreSQL ${majorOf(after)}` : 'is restored';
    const why = !after ? 'is removed' : isNewHistory ? fate : 'no longer writes its archive';
    const hosts = isNewHistory ? listAt(before, 'spec.certificates.serverAltDNSNames') : [];
    const where = { environment: base.name, context: base.facts?.context };
    return [{ title, ...where, why, archive, hosts, next: after }];
  });
}

interface Reader {
  readonly object: Manifest;
  readonly noun: 'standby' | 'copy' | 'replica';
  readonly archive?: string;
  readonly host?: string;
}

function readerOf(object: Manifest, { facts }: Side, find: ArchiveFinder): Reader | undefined {
  const { noun, title = '', namespace } = ownerStoredIn(object) ?? {};
  const { plan, history = [] } = facts?.holders?.[title] ?? {};
  if (noun === 'replica' && plan && plan.backup === undefined) {
    const [store, serverName] = ['objectStore', 'serverName'].map((key) =>
      textAt(plan.source, key),
    );
    return { object, noun, archive: find(namespace, store, serverName) };
  }
  // A copy of a moment in the past is meant to stay there.
  const isCopy =
    history.length === 1 &&
    history[0]?.mode === 'copy' &&
    history[0].to === 'latest' &&
    !history[0].from;
  if (noun !== 'database' || !(isStandby(object) || isCopy)) return undefined;
  const source = valueAt(object, sourcePath(object));
  const [store, serverName] = ['barmanObjectName', 'serverName'].map((key) =>
    textAt(source, ['plugin', 'parameters', key]),
  );
  const host = textAt(source, 'connectionParameters.host');
  return {
    object,
    noun: isCopy ? 'copy' : 'standby',
    archive: find(namespace, store, serverName),
    host,
  };
}

const EFFECTS: Readonly<Record<Reader['noun'], string>> = {
  standby: 'It gets no more changes, and keeps any that its source discards.',
  copy: 'If it is made again, it gets the old history.',
  replica: 'Each refresh restores the old history, and looks healthy.',
};

function leftBehind({ object, noun }: Reader, environment: string, source: Departure): Change {
  const { title, why, next } = source;
  const archive = archiveOf(next)?.serverName;
  const from = archive ? `from the archive ${archive}` : 'from its source';
  return {
    risk: 'disruption',
    environment,
    object: describeObject(object),
    action: 'change',
    message: `The ${noun} ${ownerStoredIn(object)?.id} of ${environment} is left behind, since the ${title} of ${source.environment} ${why}. ${EFFECTS[noun]}`,
    advice: next
      ? `Afterwards, make it anew on PostgreSQL ${majorOf(next)}, ${from}.`
      : 'Remove it, or give it another source.',
    fields: [],
  };
}

function follows({ archive, host }: Reader, side: Side, source: Departure): boolean {
  if (archive !== undefined && archive === source.archive) return true;
  const isReachable = !isInCluster(host) || side.facts?.context === source.context;
  return isReachable && source.hosts.includes(host);
}

interface Compared {
  readonly name: string;
  readonly bases: readonly Side[];
  readonly head?: Side;
}

/** `heads` are all the environments that there will be, compared or not. */
export function reviewAcross(compared: readonly Compared[], heads: readonly NamedSide[]): Change[] {
  const all = heads.map(({ file, side }) => ({ file, side: applied(side) }));
  const departures = compared.flatMap(({ bases: [base], head }) =>
    base ? departuresOf(applied(base), head && applied(head)) : [],
  );
  const stranded = (departures.length > 0 ? all : []).flatMap(({ side }) => {
    const find = archiveFinder(side);
    const readers = side.objects.flatMap((object) => readerOf(object, side, find) ?? []);
    return readers.flatMap((reader) =>
      departures
        .filter((one) => follows(reader, side, one))
        .map((one) => leftBehind(reader, side.name, one)),
    );
  });
  const bases = compared.flatMap(({ name, bases: [side] }) => (side ? { file: name, side } : []));
  const known = clashesOf(bases).map(({ object }) => object);
  const clashes = clashesOf(all).flatMap(
    ({ environments, object, warning, message, advice }): Change[] => {
      const environment = environments.findLast((name) =>
        compared.some((one) => one.name === name),
      );
      if (!environment || (warning && known.includes(object))) return [];
      const risk = warning ? 'warning' : 'refused';
      return [
        {
          risk,
          environment,
          object,
          action: 'change',
          message: `${message}.`,
          advice: sentence(advice),
          fields: [],
        },
      ];
    },
  );
  return [...stranded, ...clashes];
}
