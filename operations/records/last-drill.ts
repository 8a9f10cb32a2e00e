// The newest drill is also in a ConfigMap, where `status`, a restore's plan and the alerts find it.
import * as z from 'zod';
import { KINDS, type Labels, type Manifest, type Namespaced } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import { parseStored } from '../../project/files/stored-file';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { type ClusterApi, ref } from '../kubernetes/api';
import { drillFormat, type DrillRecord, decisive, timesRecovery } from './format';
import { missedObjectives } from './objectives';

const KEY = 'drills.json';

const lastDrillFormat = z.object({
  version: z.literal(1),
  last: drillFormat,
  /** The newest that restored the latest data, with the newest recovery point. It is held against the objectives. */
  timed: drillFormat.optional(),
});

export type LastDrill = z.output<typeof lastDrillFormat>;

export function parseLastDrill(object?: ConfigMap): LastDrill | undefined {
  const where = `ConfigMap ${object?.metadata.namespace}/${object?.metadata.name}`;
  return object && parseStored(object.data?.[KEY] ?? '', lastDrillFormat, where);
}

export async function readLastDrill(
  api: ClusterApi,
  { name, namespace }: Namespaced,
): Promise<LastDrill | undefined> {
  const at = ref(KINDS.configMap, stableNames.lastDrill(name), namespace);
  return parseLastDrill(await api.get<ConfigMap>(at));
}

/** An older record changes nothing, since two replicas may drill one database. */
export async function publishDrill(
  api: ClusterApi,
  owner: Namespaced,
  record: DrillRecord,
): Promise<void> {
  const configMap = (named: string, data: Labels): Manifest => {
    const labels = { [LABELS.drillsOf]: owner.name };
    return {
      ...KINDS.configMap,
      metadata: { name: named, namespace: owner.namespace, labels },
      data,
    };
  };
  const name = stableNames.lastDrill(owner.name);
  const read = await api.get<ConfigMap>(ref(KINDS.configMap, name, owner.namespace));
  const earlier = parseLastDrill(read);
  if (earlier && earlier.last.endedAt > record.endedAt) return;
  const isTimed = timesRecovery(record);
  // With no commit to measure, the last figure stands.
  const recoveryPointSeconds = record.recoveryPointSeconds ?? earlier?.timed?.recoveryPointSeconds;
  // A drill that then failed to restore has still read WAL that no other will measure.
  const isMeasured = isTimed || record.recoveryPointSeconds !== undefined;
  const base = isTimed ? record : (earlier?.timed ?? record);
  const timed = isMeasured ? { ...base, recoveryPointSeconds } : earlier?.timed;
  const stored: LastDrill = { version: 1, last: decisive(earlier?.last, record), timed };
  const last = configMap(name, { [KEY]: JSON.stringify(stored) });
  await (read ? api.patch(read, { data: last.data }) : api.create(last));

  // kube-state-metrics exports only that a ConfigMap exists, so that is what the alert asks.
  const missed = timed ? missedObjectives(timed, record.objectives).join('; ') : '';
  const flag = configMap(stableNames.objectiveMissed(owner.name), { missed });
  const live = await api.get(flag);
  if (missed) await (live ? api.patch(live, { data: flag.data }) : api.create(flag));
  else if (live) await api.delete(live);
}
