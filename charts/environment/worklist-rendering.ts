import type { Rendering } from '../plans/rendering';
import { type ResolvedWorklist, resolveWorklist, type SavedWorklist } from '../worklist/worklist';
import { render } from './render';

export interface WorklistRendering extends Rendering {
  /** Present only if a worklist of ours was read. Without it, no entry counts as removed. */
  readonly worklist?: ResolvedWorklist;
}

/** As `render`, and keeps what the lock file and the live guards need to know of the worklist. */
export function renderWithWorklist(
  input: unknown,
  source?: string,
  saved?: SavedWorklist,
): WorklistRendering {
  const rendering = render(input, source, saved);
  const worklist = resolveWorklist(rendering.environment, saved, () => undefined);
  return worklist ? { ...rendering, worklist } : rendering;
}
