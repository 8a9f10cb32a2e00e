// Decides whether a Cluster that existed before the file may be taken over, and says what follows.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { Fields } from '../../../core/manifest';
import { isFields, merge } from '../../../core/merge';
import { ANNOTATIONS, LABELS, operatorNames } from '../../../core/names';
import { formatPath, leafPaths, valueAt, withValueAt } from '../../../core/path';
import { show } from '../../../core/problem';
import {
  applicationOf,
  type Archive,
  type ClusterManifest,
  describePlace,
  writtenArchive,
} from '../../../upstream/cnpg/cluster-manifest';
import { withoutDefaults } from '../../../upstream/cnpg/defaults';
import type { LiveCluster } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { plannedCluster, plannedStore } from '../../session/plan';

/** The Cluster that the history starts with, until it is adopted. */
export function awaitingAdoption(
  { history: [{ generation }] }: DatabasePlan,
  clusters: readonly LiveCluster[],
): LiveCluster | undefined {
  const named = clusters.find(({ metadata }) => metadata.name === generation.cluster);
  const { labels = {}, annotations = {} } = named?.metadata ?? {};
  const taken = LABELS.database in labels || LABELS.replica in labels;
  return generation.adopted && !taken && !annotations[ANNOTATIONS.restore] ? named : undefined;
}

/** Whether adopting it moves an in-tree backup to the plugin. */
export function migrates(plan: DatabasePlan, live: LiveCluster): boolean {
  return Boolean(live.spec.backup?.barmanObjectStore && writtenArchive(plannedCluster(plan)));
}

export function nothingToAdopt(plan: DatabasePlan): Failure {
  const { cluster } = plan.history[0].generation;
  const lost = writtenArchive(plannedCluster(plan))
    ? `. If it was lost, run "keelson restore ${plan.environment} ${plan.name} ` +
      '--to latest --mode in-place"'
    : '';
  return new Failure(
    'ForeignCluster',
    `there is no Cluster ${plan.namespace}/${cluster} to adopt, and it is never started empty; ` +
      `check databases.${plan.name}.adopted.cluster, its namespace and target.context${lost}`,
  );
}

/** Values, keyed by the setting that decides each. */
type Facts = Readonly<Record<string, unknown>>;

function loginFacts(cluster: ClusterManifest): Facts {
  const { name } = cluster.metadata;
  const { certificates = {}, enableSuperuserAccess, superuserSecret } = cluster.spec;
  const { database, owner, secret } = applicationOf(cluster);
  const ca = operatorNames.caSecret(name);
  // Where the owner is a managed role too, that role's Secret is the one to keep.
  const role = cluster.spec.managed?.roles?.find((item) => item.name === owner);
  return {
    ...(owner && { database, owner }),
    ownerPassword: role?.passwordSecret?.name ?? secret?.name ?? operatorNames.ownerSecret(name),
    superuser: enableSuperuserAccess
      ? (superuserSecret?.name ?? operatorNames.superuserSecret(name))
      : false,
    [certificates.serverTLSSecret ? 'tls.caSecret' : 'adopted.serverCaSecret']:
      certificates.serverCASecret ?? ca,
    'tls.serverSecret': certificates.serverTLSSecret,
    'adopted.clientCaSecret': certificates.clientCASecret ?? ca,
  };
}

export function destinationOf(store: unknown): string {
  return describePlace(valueAt(store, ['destinationPath']), valueAt(store, ['endpointURL']));
}

/** What the live Cluster has, and what the file says of the same. */
function archiveFacts(plan: DatabasePlan, live: LiveCluster): [Facts, Facts] {
  const wanted = writtenArchive(plannedCluster(plan));
  const { barmanObjectStore: legacy, retentionPolicy } = live.spec.backup ?? {};
  if (!legacy) {
    const written = writtenArchive(live);
    const facts = (archive?: Archive): Facts => ({
      'adopted.archive.serverName': archive?.serverName,
      'adopted.archive.objectStore': archive?.objectStore,
    });
    return written ? [facts(written), facts(wanted)] : [{}, {}];
  }
  const serverName = legacy.serverName ?? live.metadata.name;
  if (!wanted) return [{ 'adopted.archive.serverName': serverName }, {}];
  const { spec } = plannedStore(plan, wanted.objectStore);
  return [
    {
      'adopted.archive.serverName': serverName,
      'adopted.archive.path': destinationOf(legacy),
      // Keeping everything loses nothing.
      ...(spec.retentionPolicy && { 'backup.retention': retentionPolicy }),
    },
    {
      'adopted.archive.serverName': wanted.serverName,
      'adopted.archive.path': destinationOf(spec.configuration),
      'backup.retention': spec.retentionPolicy,
    },
  ];
}

/** Adopting changes no password, no CA and no archive. Each is a change of its own, for later. */
export function requireAdoptable(plan: DatabasePlan, live: LiveCluster): void {
  const id = `Cluster ${plan.namespace}/${live.metadata.name}`;
  const [, later] = plan.history;
  if (later) {
    throw new Failure(
      'ForeignCluster',
      `${id} has not been adopted, so "${later.change?.id}" cannot run; apply the file without ` +
        'it first. If it was adopted before, something else has made this Cluster since',
    );
  }
  if (live.metadata.deletionTimestamp)
    throw new Failure('StuckFinalizer', `${id} is being deleted, so it cannot be adopted`);
  const [liveArchive, fileArchive] = archiveFacts(plan, live);
  const file = { ...loginFacts(plannedCluster(plan)), ...fileArchive };
  const words = (value: unknown): string => (value === undefined ? 'none' : show(value));
  const faults = Object.entries({ ...loginFacts(live), ...liveArchive })
    .filter(([setting, value]) => value !== file[setting])
    .map(
      ([setting, value]) =>
        `\n  databases.${plan.name}.${setting}: gives ${words(file[setting])}, ` +
        `but the Cluster has ${words(value)}`,
    );
  if (faults.length === 0) return;
  throw new Failure(
    'ForeignCluster',
    `adopting ${id} must keep its passwords, its CA and its archive; ` +
      `make these agree, as "keelson import" does:${faults.join('')}`,
  );
}

/** What someone set in the live spec and the file lacks, except how it began and is backed up. */
export function unlistedFields(live: ClusterManifest, rendered: ClusterManifest): Fields {
  const settings = merge(live.spec, {
    bootstrap: null,
    backup: { barmanObjectStore: null, retentionPolicy: null, target: null },
  });
  const set = withoutDefaults(live.kind, settings);
  return leafPaths(set)
    .filter((path) => !isFields(valueAt(set, path)) && valueAt(rendered.spec, path) === undefined)
    .reduce<Fields>((all, path) => withValueAt(all, path, valueAt(set, path)), {});
}

export function describeMigration({ spec }: LiveCluster): string {
  const effect = spec.instances > 1 ? 'its instances restart' : 'it is down while its pod restarts';
  return `its in-tree backups move to the plugin, in the same archive, and ${effect}`;
}

export function describeAdoption(plan: DatabasePlan, live: LiveCluster): string {
  const unlisted = leafPaths(unlistedFields(live, plannedCluster(plan))).map((path) =>
    formatPath(['spec', ...path]),
  );
  return [
    `Cluster ${plan.namespace}/${live.metadata.name} is adopted as ${plan.name}, ` +
      'with its data, passwords and CA.',
    migrates(plan, live) && `  Restart:  ${describeMigration(live)}`,
    unlisted.length > 0 &&
      `  Missing:  the file lacks ${unlisted.join(', ')}. An apply may drop that, and a ` +
        'restore will; put it in "overrides"',
  ]
    .filter(Boolean)
    .join('\n');
}
