// The source's fields that its rendering lacks, apart from what an adoption changes on purpose.
import { isDeepStrictEqual } from 'node:util';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { diff, type Difference, isNamedList, isOfList, isSame } from '../../../core/diff';
import { describeObject, type Fields, isKind, KINDS, type Manifest } from '../../../core/manifest';
import { isFields, merge, unlessEmpty } from '../../../core/merge';
import { ANNOTATIONS, LABELS } from '../../../core/names';
import { fieldsAt, valueAt, withValueAt } from '../../../core/path';
import { withoutDefaults } from '../../../upstream/cnpg/defaults';
import { plannedCluster } from '../../session/plan';
import { accountAnnotations, isBarman } from './archive';
import { type Draft, specOf } from './draft';
import { filtered, itemsAt, omit, pick, plain } from './fields';
import { isMark } from './marks';
import { timingOf } from './schedules';
import { ownerOf } from './settings';

interface LeftoverFields {
  readonly object: Manifest;
  readonly patch: Fields;
}

/** A restored Cluster must not have these. */
const OF_THIS_CLUSTER = [
  'bootstrap',
  'externalClusters',
  'replica',
  'serviceAccountName',
  'serviceAccountTemplate',
];

/** Labels and annotations that record a state, or a name that a switch changes. */
const TRANSIENT = [
  ANNOTATIONS.fenced,
  ANNOTATIONS.hibernation,
  LABELS.cluster,
  'cnpg.io/reloadedAt',
  'kubectl.kubernetes.io/restartedAt',
];

const isOurs = (key: string): boolean => key.startsWith('keelson.dev/');

function withoutOurLabels(value: unknown): unknown {
  if (!isFields(value)) return value;
  const entries = Object.entries(value).filter(([key]) => !isOurs(key));
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutOurLabels(item)]));
}

function tagsOf({ metadata }: Manifest): Fields {
  const isKept = (key: string, value: unknown): boolean =>
    !isMark(key, String(value)) && !TRANSIENT.includes(key) && !isOurs(key);
  const own = (tags: Fields = {}): Fields | undefined => unlessEmpty(filtered(tags, isKept));
  return plain({ labels: own(metadata.labels), annotations: own(metadata.annotations) });
}

/** Takes these fields from the rendering wherever the source says nothing. */
function allowing(want: Fields, have: Fields, paths: readonly string[]): Fields {
  return paths.reduce((result, path) => {
    if (valueAt(want, path) !== undefined || valueAt(have, path) === undefined) return result;
    return withValueAt(result, path, valueAt(have, path));
  }, want);
}

function wantedCluster({ cluster, archive }: Draft, have: Fields): Fields {
  const spec = specOf(cluster);
  const ours = itemsAt(have, 'plugins').filter(isBarman);
  const plugins = itemsAt(spec, 'plugins');
  const archiver = ours.map((plugin) =>
    merge(omit(plugins.find(isBarman) ?? {}, ['enabled']), plugin),
  );
  const { method } = ownerOf(spec);
  const want = merge(
    {
      ...spec,
      ...(archive && { plugins: [...archiver, ...plugins.filter((item) => !isBarman(item))] }),
    },
    {
      backup: { barmanObjectStore: null, retentionPolicy: null, target: null },
      // Ours are added to the names that it had.
      certificates: { serverAltDNSNames: valueAt(have, 'certificates.serverAltDNSNames') },
      imageCatalogRef: spec.imageCatalogRef ? { apiGroup: 'postgresql.cnpg.io' } : undefined,
    },
  );
  return allowing(want, have, [
    'certificates.clientCASecret',
    'certificates.serverCASecret',
    `bootstrap.${method}.database`,
    `bootstrap.${method}.owner`,
    'storage.size',
    'walStorage.size',
  ]);
}

function wantedStore({ archive }: Draft, have: Fields): Fields {
  const want = merge(archive?.spec ?? {}, {
    configuration: pick(fieldsAt(have, 'configuration'), ['destinationPath', 'endpointURL']),
  });
  return allowing(want, have, [
    'configuration.wal.maxParallel',
    'configuration.wal.restoreAdditionalCommandArgs',
    'configuration.data.jobs',
    'configuration.data.immediateCheckpoint',
    'configuration.s3Credentials',
    ...(archive?.objectStore ? [] : ['instanceSidecarConfiguration']),
  ]);
}

function wantedDependent(source: Manifest, have: Fields): Fields {
  const spec = specOf(source);
  if (isKind(source, KINDS.database)) return spec;
  if (isKind(source, KINDS.pooler)) return allowing(spec, have, ['template.spec.containers']);
  const ours = ['method', 'schedule', 'target', 'immediate', 'backupOwnerReference', 'suspend'];
  const { interval: schedule = have.schedule } = timingOf(spec.schedule);
  return allowing({ ...omit(spec, ours), ...pick(have, ours), schedule }, have, [
    'pluginConfiguration',
  ]);
}

function isPatchedInParts({ before: want, after: have }: Difference): boolean {
  // Such a map may also hold labels that were left out of the comparison.
  if (want === undefined) return isFields(have) && ('labels' in have || 'annotations' in have);
  if (!isNamedList(want) || !isNamedList(have)) return isFields(have);
  return want.some((item) => !have.some((other) => isSame(item, other)));
}

/** The override that turns `have` into `want`, except that none can remove or move a named item. */
function patchFrom(have: Fields, want: Fields): Fields {
  return diff(want, have, isPatchedInParts)
    .filter((found) => !found.isOrder && !(isOfList(found) && found.before === undefined))
    .reduce<Fields>((patch, { path, before }) => withValueAt(patch, path, before ?? null), {});
}

export function leftoverFields(draft: Draft, plan: DatabasePlan): LeftoverFields[] {
  const compare = (
    object: Manifest,
    source: Manifest | undefined,
    wanted: (have: Fields) => Fields,
  ): LeftoverFields => {
    const have = withoutDefaults(object.kind, withoutOurLabels(plain(object.spec)));
    const want = withoutDefaults(object.kind, plain(wanted(have)));
    const tags = source ? tagsOf(source) : {};
    const patch = {
      metadata: unlessEmpty(patchFrom(tagsOf(object), merge(tagsOf(object), tags))),
      spec: unlessEmpty(patchFrom(have, want)),
    };
    return { object, patch: plain(patch) };
  };
  return plan.objects.flatMap((object) => {
    if (object === plannedCluster(plan))
      return compare(object, draft.cluster, (have) => wantedCluster(draft, have));
    if (isKind(object, KINDS.objectStore))
      return compare(object, draft.archive?.objectStore, (have) => wantedStore(draft, have));
    const source = draft.dependents.find((item) => describeObject(item) === describeObject(object));
    return source ? compare(object, source, (have) => wantedDependent(source, have)) : [];
  });
}

/** The draft's settings, with all that its rendering lacked. */
export function completed(draft: Draft, plan: DatabasePlan, warn: (text: string) => void): Fields {
  const found = leftoverFields(draft, plan);
  const overrides = new Map<string, Fields>();
  let own: Fields = {};
  for (const { object, patch: whole } of found) {
    let patch = whole;
    if (isKind(object, KINDS.cluster)) {
      const spec = fieldsAt(patch, 'spec');
      // A bootstrap takes the place of the rendered one, and is not merged into it.
      const bootstrap = spec.bootstrap && specOf(draft.cluster).bootstrap;
      own = plain({ ...pick(spec, OF_THIS_CLUSTER), bootstrap });
      patch = plain({ ...patch, spec: unlessEmpty(omit(spec, OF_THIS_CLUSTER)) });
    }
    if (!unlessEmpty(patch)) continue;
    // By kind where that will do, since names change with a switch.
    const alike = plan.objects
      .filter(({ kind }) => kind === object.kind)
      .every((other) =>
        isDeepStrictEqual(found.find((item) => item.object === other)?.patch, whole),
      );
    const selector = alike ? object.kind : `${object.kind}/${object.metadata.name}`;
    if (!alike)
      warn(
        `databases.${plan.name}.overrides: rename "${selector}" when a switch renames its object`,
      );
    overrides.set(selector, patch);
  }
  // A restored Cluster uses the account without the template, and needs the same cloud identity.
  const annotations = unlessEmpty(accountAnnotations(draft.cluster));
  if (annotations) overrides.set(KINDS.serviceAccount.kind, { metadata: { annotations } });
  return {
    ...draft.settings,
    adopted: { ...fieldsAt(draft.settings, 'adopted'), spec: unlessEmpty(own) },
    overrides: unlessEmpty(Object.fromEntries(overrides)),
  };
}
