// Fields that restores and the stable Services depend on. No file may set or change them.
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { ANNOTATIONS, BARMAN_PLUGIN } from '../../core/names';
import { fieldsAt, formatPath, listAt, type Path, valueAt } from '../../core/path';
import type { Problem } from '../../core/problem';
import type { Rendering } from '../plans/rendering';
import { DEPENDENTS } from './waves';

const OURS = 'belongs to Keelson, whose restores and Services depend on it';

const isReserved = (key: string): boolean =>
  key.startsWith('keelson.dev/') ||
  key.startsWith('etcd-operator.cozystack.io/') ||
  key === ANNOTATIONS.fenced;

const TAG_HOLDERS = [
  ['metadata'],
  ['spec', 'inheritedMetadata'],
  ['spec', 'additionalMetadata'],
  ['spec', 'template', 'metadata'],
  ['spec', 'jobTemplate', 'spec', 'template', 'metadata'],
].flatMap((parent) => [
  [...parent, 'labels'],
  [...parent, 'annotations'],
]);

const keysAt = (root: unknown, path: Path): string[] => Object.keys(fieldsAt(root, path));

type Guard = readonly [field: Path, reason: string];

function indexOf(object: Manifest, field: string, name: string): number {
  return listAt(object, ['spec', field]).findIndex((item) => valueAt(item, ['name']) === name);
}

function clusterGuards(cluster: Manifest): Guard[] {
  const archive = 'follows from "backup" and "restores", which rely on it; change those instead';
  const plugin = ['spec', 'plugins', indexOf(cluster, 'plugins', BARMAN_PLUGIN)];
  const origin = ['spec', 'externalClusters', indexOf(cluster, 'externalClusters', 'origin')];
  const method = keysAt(cluster, ['spec', 'bootstrap'])[0] ?? '';
  const settings = { database: 'database', owner: 'owner', secret: 'ownerPassword' };
  return [
    ...[plugin, [...origin, 'plugin']].flatMap((parent) =>
      [['parameters', 'serverName'], ['parameters', 'barmanObjectName'], ['isWALArchiver']].map(
        (field): Guard => [[...parent, ...field], archive],
      ),
    ),
    ...Object.entries(settings).map(([field, setting]): Guard => [
      ['spec', 'bootstrap', method, field],
      `is what applications are given; use the setting "${setting}"`,
    ]),
    [['spec', 'bootstrap', method, 'source'], archive],
    [
      ['spec', 'serviceAccountName'],
      'is the account that has access to the store; override the ServiceAccount instead',
    ],
  ];
}

function guards(before: Manifest, after: Manifest): Guard[] {
  const parents = [
    ...TAG_HOLDERS,
    ...(isKind(before, KINDS.service) ? [['spec', 'selector']] : []),
  ];
  const tags = parents.flatMap((parent) =>
    [...new Set([before, after].flatMap((object) => keysAt(object, parent)))]
      .filter(isReserved)
      .map((key): Guard => {
        const fix = key === ANNOTATIONS.protected ? 'use the setting "protect"' : 'leave it alone';
        return [[...parent, key], `${OURS}; ${fix}`];
      }),
  );
  if (isKind(before, KINDS.cluster)) return [...tags, ...clusterGuards(before)];
  if (isKind(before, KINDS.etcdCluster)) {
    const history = 'follows from "restores" and "copyOf", which rely on it; change those instead';
    return [...tags, [['spec', 'bootstrap'], history]];
  }
  if (!DEPENDENTS.some((type) => isKind(before, type))) return tags;
  const serving = 'is set by Keelson to select the Cluster in service; remove this override';
  return [...tags, [['spec', 'cluster', 'name'], serving]];
}

/** What an override changed that it may not. Removing a whole map counts too. */
export function reservedChanges(before: Manifest, after: Manifest): string[] {
  const changed = guards(before, after).filter(
    ([field]) => JSON.stringify(valueAt(before, field)) !== JSON.stringify(valueAt(after, field)),
  );
  const firstOfEach = new Map(changed.reverse().map(([field, reason]) => [reason, field]));
  return [...firstOfEach].map(([reason, field]) => `changes ${formatPath(field)}, which ${reason}`);
}

export function checkReservedTags({ environment }: Rendering): Problem[] {
  const entries = (['databases', 'etcd'] as const).flatMap((section) =>
    Object.keys(environment[section]).map((name) => [section, name]),
  );
  return entries.flatMap((entry) =>
    (['podLabels', 'podAnnotations'] as const).flatMap((setting) =>
      keysAt(environment, [...entry, setting])
        .filter((key) => isReserved(key) || /^cnpg\.io\/(cluster|(instance|pod)Role)$/.test(key))
        .map((key) => ({
          path: formatPath([...entry, setting, key]),
          message: 'is reserved, since restores and Services depend on it; use a key of your own',
        })),
    ),
  );
}
