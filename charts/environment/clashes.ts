// What two environments, each sound by itself, would both write.
import { isSame } from '../../core/diff';
import { groupBy } from '../../core/group-by';
import { apiGroup, describeObject, isKind, KINDS, type Manifest } from '../../core/manifest';
import { textAt } from '../../core/path';
import { plural } from '../../core/problem';
import { archiveOf, archivePlace } from '../../upstream/cnpg/cluster-manifest';
import { holdsData } from '../units/protection';
import type { Side } from './side';

/** An environment, and what to call its file. */
export interface NamedSide {
  readonly file: string;
  readonly side: Side;
}

export interface Clash {
  readonly environments: readonly [string, string];
  readonly object: string;
  readonly message: string;
  readonly advice: string;
  readonly warning: boolean;
}

/** Where an archive is, whichever environment names it. Undefined if only Flux can tell. */
export type ArchiveFinder = (
  namespace?: string,
  store?: string,
  serverName?: string,
) => string | undefined;

export function archiveFinder({ objects, facts }: Side): ArchiveFinder {
  const stores = groupBy(objects, (object) =>
    isKind(object, KINDS.objectStore)
      ? `${object.metadata.namespace}/${object.metadata.name}`
      : undefined,
  );
  return (namespace, name, serverName = '') => {
    const [store] = stores.get(`${namespace}/${name}`) ?? [];
    const [destinationPath, endpointURL] = ['destinationPath', 'endpointURL'].map((key) =>
      textAt(store, `spec.configuration.${key}`),
    );
    if (!destinationPath || `${destinationPath}${endpointURL}`.includes('${')) return undefined;
    const { id } = archivePlace({ destinationPath, endpointURL }, serverName);
    return isInCluster(URL.parse(endpointURL ?? '')?.hostname) ? `${facts?.context} ${id}` : id;
  };
}

/** Such a name leads somewhere else in each Kubernetes cluster. */
export function isInCluster(host?: string): boolean {
  return host !== undefined && /\.svc(\.|$)|^[^.]+$/.test(host);
}

export function writtenBy(cluster: Manifest | undefined, find: ArchiveFinder): string | undefined {
  const archive = archiveOf(cluster);
  return archive && find(cluster?.metadata.namespace, archive.objectStore, archive.serverName);
}

interface Claim extends NamedSide {
  readonly key: string;
  readonly object: Manifest;
  readonly isArchive?: true;
}

function claimsOf(named: NamedSide): Claim[] {
  const { objects, facts } = named.side;
  const find = archiveFinder(named.side);
  return objects.flatMap((object) => {
    const key = `${facts?.context} ${apiGroup(object)} ${describeObject(object)}`;
    const archive = isKind(object, KINDS.cluster) && writtenBy(object, find);
    const own = { ...named, key, object };
    return archive ? [own, { ...own, key: archive, isArchive: true }] : [own];
  });
}

type Pair = readonly [Claim, Claim];

/** Two that write the same do no harm until one of them drops it. */
function isHarmless([{ object: one, isArchive }, { object: other }]: Pair): boolean {
  if (isKind(one, KINDS.namespace)) return true;
  return !isArchive && !holdsData(one) && isSame(one, other);
}

function clashOf(pairs: readonly [Pair, ...Pair[]]): Clash {
  const worst = pairs.find(([{ object }]) => isKind(object, KINDS.cluster)) ?? pairs[0];
  const [one, other] = worst;
  const object = describeObject(one.object);
  const warning = isHarmless(worst);
  const common = { environments: [one.side.name, other.side.name], object, warning } as const;
  const files = `${one.file} and ${other.file}`;
  if (one.isArchive) {
    const clusters = `${object} and ${describeObject(other.object)}`;
    const message = `${files} make ${clusters} write one archive, from which neither could then be restored`;
    return { ...common, message, advice: 'give each its own store, or its own "path" in it' };
  }
  const more = pairs.length > 1 ? ` and ${plural(pairs.length - 1, 'more object')}` : '';
  const start = `${files} both render ${object}${more} into the context ${one.side.facts?.context}`;
  return warning
    ? {
        ...common,
        message: `${start}, so removing either can delete what the other needs`,
        advice: 'mark what they share as "external" in one of them',
      }
    : {
        ...common,
        message: `${start}, so applying one overwrites the other`,
        advice:
          'give one its own context, namespaces or names, and mark what they share as "external" in it',
      };
}

/** One for each two environments and each way in which they clash. */
export function clashesOf(environments: readonly NamedSide[]): Clash[] {
  if (environments.length < 2) return [];
  const shared = [...groupBy(environments.flatMap(claimsOf), ({ key }) => key).values()];
  const pairs = shared.flatMap(([first, ...rest]) =>
    rest.filter(({ side }) => side !== first.side).map((other): Pair => [first, other]),
  );
  const kindOf = (pair: Pair): string =>
    JSON.stringify([pair[0].file, pair[1].file, pair[0].isArchive, isHarmless(pair)]);
  return [...groupBy(pairs, kindOf).values()].map(clashOf);
}
