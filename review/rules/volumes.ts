import { textAt } from '../../core/path';
import { quantity } from '../../core/quantity';
import { type Edit } from '../edit';

export const NEW_VOLUMES =
  'A restore makes new volumes, so add one to "restores" in the same change.';

/** `paths` are the places where the size can be given, the one that wins first. */
export function reviewSize(
  edit: Edit,
  paths: readonly string[],
  advice: string,
  grows = true,
): void {
  const [was, is] = [edit.before, edit.after].map((side) =>
    paths.map((path) => textAt(side, path)).find((size) => size !== undefined),
  );
  const growth = (quantity(is) ?? NaN) - (quantity(was) ?? NaN);
  if (growth < 0) {
    const message = `A volume cannot shrink from ${was} to ${is}.`;
    edit.report({ risk: 'refused', message, advice }, edit.take(...paths));
  } else if (growth > 0 && grows) {
    const message = `A volume grows from ${was} to ${is}, if its storage class allows expansion.`;
    edit.report({ risk: 'safe', message }, edit.take(...paths));
  } else if (growth === 0) {
    edit.explain(paths, () => ({ risk: 'safe', message: `${is} is the same size as ${was}.` }));
  }
}
