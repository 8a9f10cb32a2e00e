// The API server fills in defaults inside lists that it treats as one value. A tool that compares
// such a list with what it applied, as Argo CD does, would then never find it in sync.
import { type Fields, KINDS, type Manifest } from '../../core/manifest';
import { isFields } from '../../core/merge';

const PLUGIN = { enabled: true, isWALArchiver: false };
const PRESENT = { ensure: 'present' };
const FOREIGN = [{ ...PRESENT, options: [PRESENT], usage: [{ type: 'grant' }] }];
const RELABELING = [{ action: 'replace' }];

/** Shaped like a spec. A list has one entry, for each of its items. */
const LIST_DEFAULTS: Readonly<Record<string, Fields>> = {
  Cluster: {
    externalClusters: [{ plugin: PLUGIN }],
    managed: {
      roles: [{ ...PRESENT, connectionLimit: -1, inherit: true }],
      services: {
        additional: [
          { updateStrategy: 'patch', serviceTemplate: { spec: { ports: [{ protocol: 'TCP' }] } } },
        ],
      },
    },
    monitoring: { podMonitorMetricRelabelings: RELABELING, podMonitorRelabelings: RELABELING },
    plugins: [PLUGIN],
    tablespaces: [{ temporary: false, storage: { resizeInUseVolumes: true } }],
  },
  Database: { extensions: [PRESENT], schemas: [PRESENT], fdws: FOREIGN, servers: FOREIGN },
};

/** As the API server does, it adds no map or list that is absent. */
function filled(value: unknown, defaults: unknown): unknown {
  if (Array.isArray(defaults))
    return Array.isArray(value) ? value.map((item) => filled(item, defaults[0])) : value;
  if (!isFields(defaults)) return value ?? defaults;
  if (!isFields(value)) return value;
  const entries = Object.entries(defaults).map(([key, own]) => [key, filled(value[key], own)]);
  return { ...value, ...Object.fromEntries(entries.filter(([, item]) => item !== undefined)) };
}

export function withListDefaults<T extends Pick<Manifest, 'apiVersion' | 'kind'>>(object: T): T {
  const isKnown =
    object.apiVersion === KINDS.cluster.apiVersion && Object.hasOwn(LIST_DEFAULTS, object.kind);
  return isKnown ? (filled(object, { spec: LIST_DEFAULTS[object.kind] }) as T) : object;
}
