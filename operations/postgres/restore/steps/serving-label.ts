import type { Fields } from '../../../../core/manifest';
import { LABELS } from '../../../../core/names';
import { isInstance } from '../../../../health/postgres';
import { ApiError, type LiveCluster } from '../../../kubernetes/api';
import { podsOf } from '../../cluster/pods';
import type { Run } from '../run';

/** The pods get the label from us too, since the operator may be stuck on a broken Cluster. */
export async function setServing(
  run: Run,
  cluster: LiveCluster,
  serving: boolean,
  annotations: Fields,
): Promise<void> {
  const { session } = run;
  const labels = { [LABELS.serving]: String(serving) };
  await run.patch(cluster, { metadata: { annotations }, spec: { inheritedMetadata: { labels } } });
  for (const pod of (await podsOf(session, cluster)).filter(isInstance)) {
    await session.api.patch(pod, { metadata: { labels } }).catch((error: unknown) => {
      // It has just gone or been replaced, and its successor takes the label from the Cluster.
      if (!(error instanceof ApiError) || ![404, 422].includes(error.status)) throw error;
    });
  }
}
