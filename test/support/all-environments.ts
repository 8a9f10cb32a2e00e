import { render } from '../../charts/environment/render';
import type { Rendering } from '../../charts/plans/rendering';
import type { Manifest } from '../../core/manifest';
import { listEnvironments, loadEnvironment } from '../../project/files/load-environment';
import { ROOT } from './process';
import { randomEnvironments } from './random-environment';

/** Every object and template of the environments in `stacks/`, and of as many random ones. */
export async function everyObject(random: number): Promise<Manifest[]> {
  const renderings: Rendering[] = [];
  for (const name of listEnvironments(ROOT).keys()) {
    renderings.push((await loadEnvironment(name, ROOT)).rendering);
  }
  renderings.push(...randomEnvironments(random).map((file) => render(file)));
  const texts = renderings.flatMap(({ units, sync }) =>
    [...units, ...sync.replicas].flatMap(({ objects }) =>
      objects.map((object) => JSON.stringify(object)),
    ),
  );
  return [...new Set(texts)].map((text) => JSON.parse(text));
}

export function countByKind(objects: readonly Manifest[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { kind } of objects) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
