import { isDeepStrictEqual } from 'node:util';
import { render } from '../../../charts/environment/render';
import { describeObject, type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { LABELS, MAX_CLUSTER_NAME } from '../../../core/names';
import { formatPath, leafPaths } from '../../../core/path';
import { formatProblem, suggest, UserError } from '../../../core/problem';
import { planOf } from '../../session/plan';
import { accountAnnotations } from './archive';
import { type Draft, draftOf, freeKey } from './draft';
import { plain } from './fields';
import { completed, leftoverFields } from './leftover-fields';
import { requireNoPassword } from './passwords';
import { IMPORTED, type Source } from './source';

interface ImportRequest {
  readonly name: string;
  readonly target: { readonly kind: string; readonly context: string };
  readonly namespaces?: readonly string[];
  readonly clusters?: readonly string[];
}

interface Imported {
  /** It has passed every check. */
  readonly environment: Fields;
  readonly warnings: readonly string[];
  /** For each database, what the first apply does to its pods. */
  readonly restarts: readonly string[];
}

const SHOWN_AS = 'the imported environment';

const isImported = (object: Manifest): boolean => IMPORTED.some((type) => isKind(object, type));

function placed(objects: readonly Manifest[], { namespaces = [] }: ImportRequest): Manifest[] {
  const seen = new Set<string>();
  return objects.map((given) => {
    if (!isImported(given)) return given;
    const namespace = given.metadata.namespace ?? (namespaces.length === 1 ? namespaces[0] : '');
    if (!namespace)
      throw new UserError(`${describeObject(given)} names no namespace; give one --namespace`);
    const object = { ...given, metadata: { ...given.metadata, namespace } };
    if (seen.has(describeObject(object)))
      throw new UserError(`${describeObject(object)} is given twice; leave one out`);
    seen.add(describeObject(object));
    return object;
  });
}

function chosen(
  objects: readonly Manifest[],
  request: ImportRequest,
  warnings: string[],
): Manifest[] {
  const { namespaces = [], clusters = [] } = request;
  const among = (names: readonly string[], name = ''): boolean =>
    names.length === 0 || names.includes(name);
  const all = objects.filter(
    (object) => isKind(object, KINDS.cluster) && among(namespaces, object.metadata.namespace),
  );
  const known = all.map(({ metadata }) => metadata.name);
  const unknown = clusters.find((name) => !known.includes(name));
  if (unknown !== undefined && known.length > 0)
    throw new UserError(`--cluster: there is no Cluster "${unknown}"; ${suggest(unknown, known)}`);
  const found = all.filter((cluster) => {
    if (!among(clusters, cluster.metadata.name)) return false;
    const { labels = {} } = cluster.metadata;
    const ours = LABELS.database in labels || LABELS.replica in labels;
    if (ours)
      warnings.push(`${describeObject(cluster)} is already managed by Keelson, and is left out`);
    return !ours;
  });
  if (found.length > 0) return found;
  const where = namespaces.length > 0 ? ` in ${namespaces.join(', ')}` : '';
  const fix =
    all.length > 0 ? 'each is already managed by Keelson' : 'check the source and --namespace';
  throw new UserError(`found no CloudNativePG Cluster to import${where}; ${fix}`);
}

function restartOf({ archive, keepsStore }: Draft, differs: boolean): string {
  if (archive && !archive.objectStore)
    return 'each instance restarts once, as the in-tree backup moves to the plugin';
  if (archive && !keepsStore)
    return 'instances may restart once, as it gets an ObjectStore of its own for the same archive';
  return differs ? 'instances may restart; see the warnings' : 'nothing restarts';
}

function googleProject(clusters: readonly Manifest[]): string | undefined {
  const accounts = clusters.map(
    (item) => accountAnnotations(item)['iam.gke.io/gcp-service-account'],
  );
  return /@([-\w]+)\.iam\.gserviceaccount\.com/.exec(accounts.join(' '))?.[1];
}

/** Drafts the settings, renders them, and adds whatever the rendering lacks of the source. */
export function importEnvironment(source: Source, request: ImportRequest): Imported {
  const warnings = [...(source.warnings ?? [])];
  const warn = (message: string): void => void warnings.push(message);
  const objects = placed(source.objects, request);
  const clusters = chosen(objects, request, warnings);
  const others = objects.filter((object) => !isImported(object));
  if (others.length > 0)
    warn(
      `these are not in the file, so add to its "objects" what it should own: ${others.map(describeObject).join(', ')}`,
    );

  const stores = new Map<string, Fields>();
  const nameStore = (store: Fields): string => {
    const [same] = [...stores].find(([, other]) => isDeepStrictEqual(store, other)) ?? [];
    const name = same ?? freeKey(String(store.bucket ?? store.container), 50, stores);
    stores.set(name, store);
    return name;
  };
  const drafts = new Map<string, Draft>();
  for (const cluster of clusters) {
    const { name, namespace } = cluster.metadata;
    const alone = clusters.filter(({ metadata }) => metadata.name === name).length === 1;
    const key = freeKey(alone ? name : `${namespace}-${name}`, MAX_CLUSTER_NAME, drafts);
    drafts.set(key, draftOf(cluster, { objects, nameStore, warn }));
  }

  const environmentWith = (settingsOf: (draft: Draft, name: string) => Fields): Fields =>
    plain({
      name: request.name,
      target: {
        ...request.target,
        project: request.target.kind === 'gke' ? googleProject(clusters) : undefined,
      },
      ...(source.platform ?? { operator: { external: true }, plugin: { external: true } }),
      namespaces: Object.fromEntries(
        clusters.map(({ metadata }) => [String(metadata.namespace), { external: true }]),
      ),
      stores: unlessEmpty(Object.fromEntries(stores)),
      databases: Object.fromEntries(
        [...drafts].map(([name, draft]) => [name, settingsOf(draft, name)]),
      ),
    });
  const drafted = environmentWith(({ settings }) => settings);
  const first = render(drafted, SHOWN_AS);
  const environment = environmentWith((draft, name) => completed(draft, planOf(first, name), warn));
  requireNoPassword(environment);
  const final = render(environment, SHOWN_AS);

  const restarts = [...drafts].map(([name, draft]) => {
    const lacking = leftoverFields(draft, planOf(final, name)).filter(({ patch }) =>
      unlessEmpty(patch),
    );
    for (const { object, patch } of lacking)
      warn(
        `${describeObject(object)} will differ from its source in ${leafPaths(patch).map(formatPath).join(', ')}`,
      );
    return `${name}: ${restartOf(draft, lacking.length > 0)}`;
  });
  return { environment, warnings: [...warnings, ...final.warnings.map(formatProblem)], restarts };
}
