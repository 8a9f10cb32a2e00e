import { dump } from 'js-yaml';
import type { FieldChange } from '../change';

const CONTEXT_LINES = 3;

function linesOf(value: unknown): string[] {
  if (value === undefined) return [];
  if (typeof value === 'string' && value.includes('\n')) return value.split('\n');
  const yaml = dump(value, { lineWidth: -1, noRefs: true, skipInvalid: true });
  return yaml.replace(/\n$/, '').split('\n');
}

/** The nearest pair of equal lines from these places on, or the ends of both texts. */
function nextMatch(
  before: readonly string[],
  after: readonly string[],
  from: number,
  to: number,
): [number, number] {
  let best: [number, number] = [before.length, after.length];
  for (let old = from; old < before.length && old + to < best[0] + best[1]; old++) {
    const found = after.indexOf(before[old] ?? '', to);
    if (found >= 0 && old + found < best[0] + best[1]) best = [old, found];
  }
  return best;
}

/** Always a true account of the difference, though not always the shortest. */
export function lineDiff(before: readonly string[], after: readonly string[]): string[] {
  const lines: string[] = [];
  for (let from = 0, to = 0; from < before.length || to < after.length; from++, to++) {
    const [old, found] = nextMatch(before, after, from, to);
    for (; from < old; from++) lines.push(`- ${before[from]}`);
    for (; to < found; to++) lines.push(`+ ${after[to]}`);
    if (from < before.length) lines.push(`  ${before[from]}`);
  }
  return lines;
}

function withoutDistantContext(lines: readonly string[]): string[] {
  const shown = lines.map((_, at) =>
    lines
      .slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1)
      .some((line) => !line.startsWith(' ')),
  );
  return lines.flatMap((line, at) => {
    if (shown[at]) return [line];
    return at === 0 || shown[at - 1] ? ['  ...'] : [];
  });
}

/** Lines in the style of a unified diff. They are not escaped yet. */
export function fieldDiff({ path, before, after }: FieldChange): string[] {
  return [`@@ ${path} @@`, ...withoutDistantContext(lineDiff(linesOf(before), linesOf(after)))];
}
