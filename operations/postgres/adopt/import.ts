import { isDeepStrictEqual } from 'node:util';
import { parseEnvironment } from '../../../charts/environment/parse-environment';
import { attemptRender } from '../../../charts/environment/render';
import {
  describeObject,
  type Fields,
  isKind,
  KINDS,
  type Manifest,
  qualifiedName,
} from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { BARMAN_PLUGIN, LABELS, MAX_CLUSTER_NAME } from '../../../core/names';
import { formatPath, leafPaths } from '../../../core/path';
import { formatProblem, suggest, UserError } from '../../../core/problem';
import { PLUGIN_LABEL } from '../../../upstream/cnpg/names';
import { planOf } from '../../session/plan';
import { amended } from './amendments';
import { accountAnnotations } from './archive';
import { type Draft, draftOf, freeKey } from './draft';
import { itemsAt, nameAt, plain } from './fields';
import { completed, leftoverFields } from './leftover-fields';
import { refusal } from './origins';
import { requireNoPassword } from './passwords';
import { dependsOn } from './referenced-objects';
import { fewOf, isImported, type Source } from './source';

interface ImportRequest {
  readonly name: string;
  readonly target: { readonly kind: string; readonly context: string };
  readonly namespaces?: readonly string[];
  readonly clusters?: readonly string[];
  /** Gives the environment even if a check refuses it. */
  readonly draft?: boolean;
}

interface Imported {
  readonly environment: Fields;
  /** What the checks refuse in it. Empty, unless a draft was asked for. */
  readonly problems: readonly string[];
  readonly warnings: readonly string[];
  /** For each database, what the first apply does to its pods. */
  readonly restarts: readonly string[];
}

function placed(objects: readonly Manifest[], { namespaces = [] }: ImportRequest): Manifest[] {
  const seen = new Set<string>();
  return objects.map((given) => {
    if (!isImported(given)) return given;
    const namespace = given.metadata.namespace ?? (namespaces.length === 1 ? namespaces[0] : '');
    if (!namespace)
      throw new UserError(`${describeObject(given)} names no namespace; give one --namespace`);
    const object = { ...given, metadata: { ...given.metadata, namespace } };
    if (seen.has(describeObject(object)))
      throw new UserError(
        `${describeObject(object)} is given twice; leave one out, or if one is a patch, pass what "kubectl kustomize" prints to --from -`,
      );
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
  const fault = `found no CloudNativePG Cluster to import${where}; ${fix}`;
  const others = objects.filter((object) => !isImported(object)).map(describeObject);
  const instead = others.length > 0 ? [`these are of other kinds: ${fewOf(others)}`] : [];
  throw new UserError([fault, ...instead, ...warnings].join('\n  '));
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

/** What the source holds and the file does not, apart from what belongs to another Cluster. */
function leftOut(objects: readonly Manifest[], drafts: readonly Draft[]): Manifest[] {
  const clusters = objects.filter((object) => isKind(object, KINDS.cluster));
  const written = new Set(
    clusters.flatMap((cluster) =>
      itemsAt(cluster, 'spec.plugins').map(
        (plugin) =>
          `${cluster.metadata.namespace}/${nameAt(plugin, 'parameters.barmanObjectName')}`,
      ),
    ),
  );
  const namespaces = new Set(drafts.map(({ cluster }) => cluster.metadata.namespace));
  return objects.filter((object) => {
    if (!isImported(object)) return true;
    if (isKind(object, KINDS.cluster) || !namespaces.has(object.metadata.namespace)) return false;
    return isKind(object, KINDS.objectStore)
      ? !written.has(qualifiedName(object))
      : !clusters.some((cluster) => dependsOn(object, cluster));
  });
}

const showsPlugin = (object: Manifest): boolean =>
  isKind(object, KINDS.objectStore) || object.metadata.labels?.[PLUGIN_LABEL] === BARMAN_PLUGIN;

const PLUGIN_ASSUMED =
  'the first apply moves in-tree backups to the Barman Cloud plugin, which the file takes to be ' +
  'installed; if it is not, replace "plugin: { external: true }" with ' +
  '"plugin: { certificates: \'self-signed\' }", and set operator.namespace to where the operator runs';

const OR_DRAFT = 'Or add --draft to write the file anyway, and follow the advice there.';

/** Drafts the settings, renders them, and adds whatever the rendering lacks of the source. */
export function importEnvironment(source: Source, request: ImportRequest): Imported {
  const warnings = [...(source.warnings ?? [])];
  const warn = (message: string): void => void warnings.push(message);
  const amendments = placed(source.objects, request).map((object) =>
    isImported(object) ? amended(object) : { object, cautions: [] },
  );
  const objects = amendments.map(({ object }) => object);
  const clusters = chosen(objects, request, warnings);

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

  const all = [...drafts.values()];
  const kept = new Set(
    all.flatMap((item) => [item.cluster, item.archive?.objectStore, ...item.dependents]),
  );
  for (const { object, cautions } of amendments.filter(({ object }) => kept.has(object)))
    for (const caution of cautions) warn(`${describeObject(object)} ${caution}`);
  const others = leftOut(objects, all).map(describeObject);
  if (others.length > 0)
    warn(`these are not in the file, so add to its "objects" what it should own: ${fewOf(others)}`);
  const migrates = all.some(({ archive }) => archive && !archive.objectStore);
  if (migrates && !source.platform && !objects.some(showsPlugin)) warn(PLUGIN_ASSUMED);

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
  // The checks may refuse the first draft for want of what only the overrides will bring.
  const drafted = environmentWith(({ settings }) => settings);
  const first = attemptRender(drafted);
  const { rendering } = first;
  if (rendering?.databases.length !== drafts.size) {
    const { problems } = parseEnvironment(drafted);
    requireNoPassword(drafted, drafts);
    throw refusal(problems.length > 0 ? problems : first.errors, drafted, drafts);
  }
  const environment = environmentWith((draft, name) =>
    completed(draft, planOf(rendering, name), warn),
  );
  requireNoPassword(environment, drafts);
  const { rendering: final, errors } = attemptRender(environment);
  if (final?.databases.length !== drafts.size) throw refusal(errors, environment, drafts);
  if (errors.length > 0 && !request.draft) throw refusal(errors, environment, drafts, OR_DRAFT);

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
  return {
    environment,
    problems: errors.map(formatProblem),
    warnings: [...warnings, ...final.warnings.map(formatProblem)],
    restarts,
  };
}
