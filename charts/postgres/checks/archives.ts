// One archive has one writer. A second would mix two histories, and neither could be restored.
import { KINDS, qualifiedName } from '../../../core/manifest';
import { BARMAN_PLUGIN, stableNames } from '../../../core/names';
import { type Problem, show } from '../../../core/problem';
import { archivePlace } from '../../../upstream/cnpg/cluster-manifest';
import { ServerParameters } from '../../../upstream/cnpg/parameters';
import { isAdopted, locate, overridePath, type Subject } from '../../checks/locate';
import { readAs, subjectsOf } from '../../checks/rendered';
import * as views from '../../checks/views';
import type { Rendering } from '../../plans/rendering';
import { limitsBelowSource } from './recovery-limits';

const DESTINATION = ['spec', 'configuration', 'destinationPath'];

interface Place {
  /** What tells one folder from another, however it is spelt. */
  readonly id: string;
  readonly url: string;
  readonly store: Subject;
}

type Finder = (namespace?: string, store?: string, folder?: string) => Place | undefined;

export function finder(rendering: Rendering): Finder {
  const stores = new Map(
    subjectsOf(rendering, KINDS.objectStore).map((store) => {
      const { configuration } = readAs(views.objectStore, store.object).data?.spec ?? {};
      return [qualifiedName(store.object), configuration && { store, configuration }];
    }),
  );
  return (namespace, name, folder = '') => {
    const found = stores.get(`${namespace}/${name}`);
    return found && { ...archivePlace(found.configuration, folder), store: found.store };
  };
}

/** Points at the override that moved one of the places, or else at the Cluster's own entry. */
function blame(cluster: Subject, places: readonly Place[], message: string): Problem {
  const moved = places.find(({ store }) => overridePath(store, DESTINATION));
  if (moved) return locate(moved.store, { at: DESTINATION, message });
  const at = ['spec', 'plugins'];
  return cluster.plan && !overridePath(cluster, at)
    ? { path: cluster.unit.path, message }
    : locate(cluster, { at, message });
}

export function checkArchives(rendering: Rendering): Problem[] {
  const find = finder(rendering);
  const writers = new Map<string, { name: string; place: Place }>();
  return subjectsOf(rendering, KINDS.cluster).flatMap((subject) => {
    const { spec } = readAs(views.cluster, subject.object).data ?? {};
    const { name, namespace } = subject.object.metadata;
    const placeOf = (parameters?: Record<string, string>, folder?: string): Place[] => {
      const serverName = folder ?? parameters?.serverName ?? name;
      const place = find(namespace, parameters?.barmanObjectName, serverName);
      return place ? [place] : [];
    };
    const { parameters } = spec?.plugins?.find((plugin) => plugin.name === BARMAN_PLUGIN) ?? {};
    const [current] = placeOf(parameters);
    if (!current) return [];

    // An adopted Cluster is never created, so it reads its source only as a standby.
    const reads = !isAdopted(subject) || spec?.replica?.enabled;
    const problems = (spec?.externalClusters ?? [])
      .filter((source) => reads && source.name === spec?.bootstrap?.recovery?.source)
      .flatMap(({ plugin }) => placeOf(plugin?.parameters))
      .filter(({ id }) => id === current.id)
      .map((read) => {
        const message = `would read and write one archive, ${show(read.url)}; read another`;
        return blame(subject, [read, current], message);
      });

    const earlier = (subject.plan?.history ?? []).flatMap(({ generation }) =>
      placeOf(parameters, generation.archive),
    );
    const writer = qualifiedName(subject.object);
    for (const place of new Map([current, ...earlier].map((item) => [item.id, item])).values()) {
      const other = writers.get(place.id);
      if (other && other.name !== writer) {
        const shared = `${other.name} and ${writer} would share the archive ${show(place.url)}`;
        problems.push(blame(subject, [place, other.place], `${shared}; give each its own folder`));
      }
      writers.set(place.id, { name: writer, place });
    }
    return problems;
  });
}

/** The fault, if a reader's ObjectStore leads to another place than its source's. */
export function readsElsewhere(
  find: Finder,
  namespace: string,
  objectStore: string,
  source: { readonly name: string; readonly namespace: string },
): string | undefined {
  const read = find(namespace, objectStore);
  const written = find(source.namespace, source.name);
  if (!read || !written || read.url === written.url) return undefined;
  const fault = `reads ${show(read.url)}, but ${source.name} writes ${show(written.url)}`;
  return `${fault}; override ObjectStore/${objectStore} to match`;
}

export function checkCopies(rendering: Rendering): Problem[] {
  const find = finder(rendering);
  const clusters = new Map(
    subjectsOf(rendering, KINDS.cluster).map(({ plan, object }) => [plan?.name, object]),
  );
  return rendering.databases.flatMap(({ name, namespace, copiedFrom: source }) => {
    if (!source || !clusters.has(source.name)) return [];
    const path = `databases.${name}`;
    const parametersOf = (database: string): ServerParameters =>
      ServerParameters.of(clusters.get(database));
    const tooLow = limitsBelowSource(
      path,
      parametersOf(name),
      parametersOf(source.name),
      source.name,
    );
    const message = readsElsewhere(find, namespace, stableNames.sourceStore(name), source);
    return message ? [...tooLow, { path: `${path}.copyOf`, message }] : tooLow;
  });
}
