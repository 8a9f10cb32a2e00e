// A replica's copies hold production's data and roles. None may act as production does.
import { isKind, KINDS, qualifiedName } from '../../core/manifest';
import { type Problem, show } from '../../core/problem';
import { subjectsOf } from '../checks/rendered';
import * as views from '../checks/views';
import type { Rendering } from '../plans/rendering';
import type { ReplicaPlan } from '../plans/replica-plan';
import { finder, readsElsewhere } from '../postgres/checks/archives';

function clusterIn({ objects }: Pick<ReplicaPlan, 'objects'>): views.Cluster | undefined {
  return views.cluster.safeParse(objects.find((object) => isKind(object, KINDS.cluster))).data;
}

/** A replica follows its source's settings, and so misses what an override changed there. */
export function checkReplicaSources(rendering: Rendering): Problem[] {
  const find = finder(rendering);
  const catalogs = subjectsOf(rendering, KINDS.imageCatalog).map(({ object }) =>
    qualifiedName(object),
  );
  const plans = new Map(rendering.sync.replicas.map((plan) => [plan.key, plan]));
  return rendering.replicas.flatMap(({ key, path, source }) => {
    const plan = plans.get(key);
    const database =
      'database' in source && rendering.databases.find(({ name }) => name === source.database);
    if (!plan || !database) return [];
    const problems: Problem[] = [];
    const at = `${path}.source`;

    const elsewhere = readsElsewhere(find, plan.namespace, plan.source.objectStore, database);
    if (elsewhere) problems.push({ path: at, message: elsewhere });

    const [ours, theirs] = [plan, database].map((holder) => clusterIn(holder)?.spec);
    if (ours?.imageName && theirs?.imageName && ours.imageName !== theirs.imageName) {
      const fault = `${database.name} runs ${show(theirs.imageName)}, and its copies would not`;
      const message = `${fault}, which can misorder indexes; override their Cluster to match`;
      problems.push({ path: at, message, warning: true });
    }

    const { kind, name } = ours?.imageCatalogRef ?? {};
    const isThere = catalogs.includes(`${plan.namespace}/${name}`);
    if (kind === 'ImageCatalog' && plan.namespace !== database.namespace && !isThere) {
      const fault = `needs the ImageCatalog ${name} in ${plan.namespace} too`;
      const message = `${fault}; add it to "objects", or use a ClusterImageCatalog`;
      problems.push({ path: at, message, warning: true });
    }
    return problems;
  });
}
