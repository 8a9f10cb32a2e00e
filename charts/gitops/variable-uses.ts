import { type Problem, show } from '../../core/problem';
import { variablesInText } from '../fields/flux-variables';
import type { Rendering } from '../plans/rendering';
import { variablesOf } from '../units/flux-substitution';

export interface VariableUse {
  readonly path: string;
  readonly text: string;
  readonly isEndpoint: boolean;
}

function inStores({ environment }: Rendering): VariableUse[] {
  return Object.entries(environment.stores).flatMap(([name, store]) =>
    Object.entries(store).flatMap(([field, text]) =>
      /^(bucket|container|endpoint)$/.test(field) && typeof text === 'string'
        ? [{ path: `stores.${name}.${field}`, text, isEndpoint: field === 'endpoint' }]
        : [],
    ),
  );
}

/** A strategy's texts are known only once a cluster has filled in their templates. */
function inSnapshotFolders({ etcd }: Rendering): VariableUse[] {
  return etcd.flatMap(({ name, snapshots, history }) => {
    const path = `etcd.${name}`;
    const folders = [...(snapshots ? [snapshots.folder] : []), ...history.map((it) => it.source)];
    return folders.flatMap(({ endpoint, bucket }) => [
      { path, text: endpoint, isEndpoint: true },
      { path, text: bucket, isEndpoint: false },
    ]);
  });
}

/** Each text that holds a Flux variable, once, under the setting that it most likely came from. */
export function variableUses(rendering: Rendering): VariableUse[] {
  const inSettings = [...inStores(rendering), ...inSnapshotFolders(rendering)].filter(
    ({ text }) => variablesInText(text).length > 0,
  );
  const named = new Set(inSettings.flatMap(({ text }) => variablesInText(text)));
  const inOverrides = rendering.units.flatMap((unit) =>
    variablesOf(unit)
      .filter((name) => !named.has(name))
      .map((name) => ({ path: unit.path, text: `\${${name}}`, isEndpoint: false })),
  );
  const uses = [...inSettings, ...inOverrides];
  return uses.filter((use, at) => uses.findIndex(({ text }) => text === use.text) === at);
}

/** Why anything but Flux must not apply this rendering, if so. */
export function onlyForFlux(rendering: Rendering): Problem[] {
  return variableUses(rendering).map(({ path, text }) => ({
    path,
    message:
      `${show(text)} holds a variable that only Flux fills in; ` +
      'commit the tree of "keelson synth" instead, or write the value out',
  }));
}
