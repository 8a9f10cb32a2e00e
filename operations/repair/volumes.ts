import type { Rendering } from '../../charts/plans/rendering';
import { diff, type Difference } from '../../core/diff';
import { type Fields, isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { show, suggest, UserError } from '../../core/problem';
import type { ConfigMap, Volume } from '../../upstream/kubernetes/objects';
import { activeRecord, parseJournal } from '../journal/journal';
import { type ClusterApi, isConflict, type Live } from '../kubernetes/api';
import { handOver } from '../runtime/ownership';
import { retrying, waitUntilGone } from '../runtime/wait';
import type { Session } from '../session/session';
import { Refusal, type Repair, unchanged } from './repair';

export function staticVolumesOf({ units }: Rendering): Volume[] {
  const objects = units.flatMap((unit) => unit.objects);
  return objects.filter((object) => isKind(object, KINDS.volume)) as Volume[];
}

export function plannedVolume(rendering: Rendering, name: string): Volume {
  const volumes = staticVolumesOf(rendering);
  const planned = volumes.find(({ metadata }) => metadata.name === name);
  if (planned) return planned;
  const known = volumes.map(({ metadata }) => metadata.name);
  const fix = known.length > 0 ? suggest(name, known) : 'it has no "staticVolumes"';
  throw new UserError(`${rendering.environment.name} has no static volume ${show(name)}; ${fix}`);
}

/** With any policy but `Retain`, either repair could end in the disk being wiped. */
async function retainedVolume(api: ClusterApi, planned: Manifest): Promise<Live<Volume>> {
  const what = `volume ${planned.metadata.name}`;
  const live = await api.get<Volume>(planned);
  if (!live) throw new Refusal(`${what} does not exist; apply the file`);
  if (live.metadata.deletionTimestamp) throw new Refusal(`${what} is being deleted`);
  const policy = live.spec.persistentVolumeReclaimPolicy;
  if (policy !== 'Retain')
    throw new Refusal(`${what} has the reclaim policy ${policy}; set it to Retain first`);
  return live;
}

/** An abort gives a retained volume back to the Cluster that it came from. */
async function requireNoRestore(api: ClusterApi, volume: Live, namespace: string): Promise<void> {
  const { name } = volume.metadata;
  for (const labels of [LABELS.journal, LABELS.etcd]) {
    for (const object of await api.list<ConfigMap>(KINDS.configMap, { namespace, labels })) {
      const active = activeRecord(parseJournal(object));
      if (!active?.volumes?.some((retained) => retained.name === name)) continue;
      throw new Refusal(
        `restore "${active.id}" retains volume ${name}, which may hold the only copy of its ` +
          'data; finish or abort that restore first',
      );
    }
  }
}

export const releaseVolume: Repair = {
  takes: 'volume',
  async propose({ api }, rendering, name) {
    const volume = await retainedVolume(api, plannedVolume(rendering, name));
    const { claimRef } = volume.spec;
    const phase = volume.status?.phase;
    if (phase !== 'Released' || !claimRef)
      throw new Refusal(`volume ${name} is ${phase ?? 'in no known phase'}, and not Released`);
    await requireNoRestore(api, volume, claimRef.namespace ?? '');
    const claim = `${claimRef.namespace}/${claimRef.name}`;
    const restore = volume.metadata.labels?.[LABELS.retainedBy];
    return {
      evidence: [`Volume ${name} is Released: its claim ${claim} is gone, and no other can bind.`],
      steps: [`Clear the old claim from PersistentVolume ${name}, which makes it Available.`],
      warnings: [
        `The data of ${claim} is STILL ON IT. Any claim that fits may bind it at once, and its ` +
          'pod can read or overwrite that data. Copy what you need, and wipe the disk, first.',
        ...(restore ? [`It holds the state from before restore "${restore}".`] : []),
      ],
      targets: [volume],
      async carryOut() {
        await api.patch(volume, {
          metadata: {
            ...unchanged(volume),
            labels: { [LABELS.retainedBy]: null },
            annotations: { [ANNOTATIONS.heldData]: claim },
          },
          spec: { claimRef: null },
        });
      },
    };
  },
};

/** The API server fills in defaults, such as an iSCSI interface, but none inside a list. */
function isDefault({ path, after }: Difference): boolean {
  return after === undefined && path.length > 0 && path.every((step) => typeof step === 'string');
}

/** The fields that cannot be edited, and in which the file differs. */
export function movedFields(live: Volume, planned: Volume): string[] {
  const [now, wanted]: Fields[] = [live.spec, planned.spec];
  return ['nodeAffinity', 'local', 'iscsi'].filter(
    (key) => !diff(now?.[key], wanted?.[key]).every(isDefault),
  );
}

async function createAgain(session: Session, manifest: Manifest): Promise<void> {
  const { api } = session;
  try {
    await retrying(session, async () => {
      const live = await api.get(manifest);
      if (!live) return handOver(session, await api.create(manifest));
      await api.patch(live, { metadata: { annotations: manifest.metadata.annotations } });
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `volume ${manifest.metadata.name} was deleted, and creating it again failed ` +
        `(${error.message}); its disk is untouched, so apply the file`,
    );
  }
}

export const recreateVolume: Repair = {
  takes: 'volume',
  async propose(session, rendering, name) {
    const { api } = session;
    const planned = plannedVolume(rendering, name);
    const volume = await retainedVolume(api, planned);
    const phase = volume.status?.phase;
    if (phase === 'Released')
      throw new Refusal(`volume ${name} still names its old claim; run release-volume first`);
    if (phase !== 'Available' || volume.spec.claimRef)
      throw new Refusal(`volume ${name} is bound or reserved, and only an unbound one can move`);
    if (planned.spec.persistentVolumeReclaimPolicy !== 'Retain')
      throw new Refusal(`the file gives volume ${name} a reclaim policy other than Retain`);
    const moved = movedFields(volume, planned);
    if (moved.length === 0)
      throw new Refusal(`volume ${name} already has the node and the source that the file gives`);

    const held = volume.metadata.annotations?.[ANNOTATIONS.heldData];
    const manifest = merge(planned, {
      metadata: { annotations: { [ANNOTATIONS.heldData]: held } },
    });
    const spec = (object: Manifest, key: string): string =>
      JSON.stringify((object.spec as Fields)[key] ?? null);
    const wanted = moved.map((key) => `${key} ${spec(planned, key)}`).join(' and ');
    return {
      evidence: moved.map((key) => `Its ${key} is ${spec(volume, key)}, and cannot be edited.`),
      steps: [
        `Delete the object PersistentVolume ${name}. Its disk is not touched.`,
        `Create it from the file, with ${wanted}.`,
      ],
      warnings: ['No data is moved: what is on a local disk stays on the old node and path.'],
      targets: [volume],
      async carryOut() {
        // The server checks the name last, so a conflict means that every other check passed.
        await api.create(manifest, { dryRun: true }).catch((error: unknown) => {
          if (!isConflict(error)) throw error;
        });
        await api.delete(volume, { unchanged: true });
        await waitUntilGone(session, [volume]);
        await createAgain(session, manifest);
      },
    };
  },
};
