import { DEPENDENTS } from '../../../../charts/units/waves';
import { LABELS } from '../../../../core/names';
import type { ScheduledBackup } from '../../../../upstream/kubernetes/objects';
import type { Run } from '../run';

/** Removes our objects that name one Cluster. No data goes with them. */
export async function removeDependents(run: Run, cluster: string): Promise<void> {
  const { api } = run.session;
  const { database } = run;
  const selection = { namespace: database.namespace, labels: { [LABELS.database]: database.name } };
  for (const type of DEPENDENTS) {
    const dependents = await api.list<ScheduledBackup>(type, selection);
    for (const dependent of dependents.filter(({ spec }) => spec.cluster.name === cluster)) {
      // After the reading: a process that has taken over may have made this one for good.
      await run.confirmLock();
      // Only a running primary would lift the finalizer, and an override may have it drop the data.
      if (dependent.metadata.finalizers?.length)
        await api.patch(dependent, { metadata: { finalizers: null } });
      await api.delete(dependent);
    }
  }
}
