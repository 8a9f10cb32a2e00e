// What a change does to the databases that read another one, in any environment.
import {
  type ArchiveFinder,
  archiveFinder,
  isInCluster,
  writtenBy,
} from '../charts/environment/clashes';
import type { Side } from '../charts/environment/side';
import { RECOVERY_LIMITS } from '../charts/postgres/checks/recovery-limits';
import { isSame } from '../core/diff';
import { groupBy } from '../core/group-by';
import { describeObject, isKind, KINDS, type Manifest } from '../core/manifest';
import { listAt, textAt, valueAt } from '../core/path';
import { archiveOf } from '../upstream/cnpg/cluster-manifest';
import { ServerParameters } from '../upstream/cnpg/parameters';
import { isStandby } from '../upstream/cnpg/state';
import type { Change } from './change';
import { ownerStoredIn } from './data-owners';
import { sourcePath } from './rules/standbys';
import { majorOf } from './rules/versions';

/** A database, some of whose followers may not be able to go on. */
interface Source {
  readonly title: string;
  readonly environment: string;
  readonly context?: string;
  readonly archive?: string;
  /** The names by which it is streamed from. */
  readonly hosts: readonly unknown[];
  readonly isNewHistory: boolean;
  /** Why its archive ends, if it does. */
  readonly why?: string;
  /** The limits that a standby must have too. */
  readonly raised: readonly (readonly [name: string, amount: number])[];
  readonly next?: Manifest;
}

function databasesOf(side?: Side): Map<string, [Manifest, ...Manifest[]]> {
  return groupBy(side?.objects ?? [], (object) =>
    isKind(object, KINDS.cluster) ? ownerStoredIn(object)?.title : undefined,
  );
}

function changedSources(base: Side, head?: Side): Source[] {
  const [old, next] = [archiveFinder(base), head && archiveFinder(head)];
  const later = databasesOf(head);
  return [...databasesOf(base)].flatMap(([title, [before]]) => {
    const [after] = later.get(title) ?? [];
    const archive = writtenBy(before, old);
    const [was, is] = [base, head].map((side) => side?.facts?.holders?.[title]?.history ?? []);
    const isNewHistory = !after || !isSame(was, is);
    const hasMoved = archive !== undefined && (!next || archive !== writtenBy(after, next));
    const [lower, higher] = [ServerParameters.of(before), ServerParameters.of(after)];
    const raised = RECOVERY_LIMITS.filter((name) => higher.amount(name) > lower.amount(name)).map(
      (name) => [name, higher.amount(name)] as const,
    );
    if (!isNewHistory && !hasMoved && raised.length === 0) return [];
    const isUpgrade = majorOf(after) !== majorOf(before);
    const fate = isUpgrade ? `is upgraded to PostgreSQL ${majorOf(after)}` : 'is restored';
    const ending = hasMoved ? 'no longer writes its archive' : undefined;
    const why = !after ? 'is removed' : isNewHistory ? fate : ending;
    const hosts = listAt(before, 'spec.certificates.serverAltDNSNames');
    const where = { environment: base.name, context: base.facts?.context };
    return [{ title, ...where, archive, hosts, isNewHistory, why, raised, next: after }];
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

function leftBehind({ object, noun }: Reader, environment: string, source: Source): Change {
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

const readsArchive = ({ archive }: Reader, source: Source): boolean =>
  archive !== undefined && archive === source.archive;

function streamsFrom({ host }: Reader, side: Side, source: Source): boolean {
  const isReachable = !isInCluster(host) || side.facts?.context === source.context;
  return isReachable && source.hosts.includes(host);
}

function stalled({ object }: Reader, environment: string, source: Source): Change[] {
  const own = ServerParameters.of(object);
  return source.raised
    .filter(([name, amount]) => own.amount(name) < amount)
    .map(([name, amount]) => ({
      risk: 'disruption',
      environment,
      object: describeObject(object),
      action: 'change',
      message: `The standby ${ownerStoredIn(object)?.id} of ${environment} stops replaying, since its ${name} is below the ${amount} that the ${source.title} of ${source.environment} gets.`,
      advice: 'Raise it on the standby first.',
      fields: [],
    }));
}

/** `heads` are all the environments that there will be, changed or not. */
export function reviewFollowers(
  changed: readonly (readonly [base: Side, head?: Side])[],
  heads: readonly Side[],
): Change[] {
  const sources = changed.flatMap(([base, head]) => changedSources(base, head));
  return (sources.length > 0 ? heads : []).flatMap((side) => {
    const find = archiveFinder(side);
    const readers = side.objects.flatMap((object) => readerOf(object, side, find) ?? []);
    return readers.flatMap((reader) =>
      sources.flatMap((source) => {
        const [reads, streams] = [readsArchive(reader, source), streamsFrom(reader, side, source)];
        if (source.why && (reads || (streams && source.isNewHistory))) {
          return leftBehind(reader, side.name, source);
        }
        return reader.noun === 'standby' && (reads || streams)
          ? stalled(reader, side.name, source)
          : [];
      }),
    );
  });
}
