import { withValues } from '../../charts/environment/with-values';
import { renderWithWorklist } from '../../charts/environment/worklist-rendering';
import { variablesInText } from '../../charts/fields/flux-variables';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { Rendering } from '../../charts/plans/rendering';
import type { FluxSettings } from '../../charts/schema/gitops';
import { variablesIn } from '../../charts/units/flux-substitution';
import { KINDS } from '../../core/manifest';
import { list, UserError } from '../../core/problem';
import type { LoadedEnvironment } from '../../project/files/load-environment';
import { readWorklist } from '../../project/files/worklist-files';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { type ClusterApi, ref } from '../kubernetes/api';
import { secretValues } from '../kubernetes/live-objects';
import { anyPlanOf, isEtcd } from '../session/plan';

/** The variables that some piece of work cannot do without. */
type Needs = (rendering: Rendering) => string[];

/** Without a schedule or a restore, no object of an etcd cluster names its folder. */
function variablesOfEtcd({ snapshots, history }: EtcdPlan): string[] {
  const folders = [snapshots?.folder, ...history.map(({ source }) => source)];
  return [...new Set(variablesInText(JSON.stringify(folders)))];
}

export const neededBy =
  (name: string): Needs =>
  (rendering) => {
    const plan = anyPlanOf(rendering, name);
    return isEtcd(plan) ? variablesOfEtcd(plan) : variablesIn(plan.objects);
  };

export const neededByReplicas: Needs = ({ sync }) =>
  variablesIn(
    sync.replicas.flatMap(({ objects, owner }) => [...objects, ...(owner?.objects ?? [])]),
  );

/** In Flux's order, and like Flux without line feeds. */
async function readValues(api: ClusterApi, flux: FluxSettings): Promise<Map<string, string>> {
  const entries: [string, string][] = [];
  for (const { kind, name, optional } of flux.substituteFrom) {
    const isSecret = kind === KINDS.secret.kind;
    const at = ref(isSecret ? KINDS.secret : KINDS.configMap, name, flux.namespace);
    const holder = await api.get<ConfigMap>(at);
    if (!holder && !optional) {
      throw new UserError(
        `gitops.substituteFrom: ${kind} ${flux.namespace}/${name} does not exist, so the store's ` +
          'address is not known; create it, or give the values in gitops.substitute instead',
      );
    }
    const values = isSecret && holder ? secretValues(holder) : holder?.data;
    entries.push(...Object.entries(values ?? {}));
  }
  entries.push(...Object.entries(flux.substitute));
  return new Map(entries.map(([key, value]) => [key, value.replaceAll('\n', '')]));
}

/** The environment with the values that Flux substitutes. Reads nothing unless one is needed. */
export async function substituted(
  api: ClusterApi,
  loaded: LoadedEnvironment,
  needs: Needs,
): Promise<LoadedEnvironment> {
  const { environment } = loaded.rendering;
  const { gitops } = environment;
  if (gitops?.kind !== 'flux' || needs(loaded.rendering).length === 0) return loaded;
  const input = withValues(loaded.input, environment, await readValues(api, gitops));
  const worklist = loaded.worklistFiles && readWorklist(loaded.worklistFiles);
  const rendering = renderWithWorklist(input, `${environment.name}, with Flux's values`, worklist);
  const unknown = needs(rendering);
  if (unknown.length > 0) {
    throw new UserError(
      `gitops: there is no value for ${list(unknown)}, so the store's address is not known; ` +
        `set it in gitops.substitute, or in a "substituteFrom" in namespace ${gitops.namespace}`,
    );
  }
  return { ...loaded, input, rendering };
}
