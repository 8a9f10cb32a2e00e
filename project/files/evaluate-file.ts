import { isFields } from '../../core/merge';
import { Modules } from './modules';
import { runToEnd } from './run-to-end';

export interface Evaluation {
  /** What the file exports. */
  readonly input: unknown;
  /** The texts that its templates made of a value that was not set. */
  readonly unsetTexts: ReadonlySet<string>;
}

/** SQL and JSON have a `null` of their own, so that counts only in what looks like a name. */
function hasUnset(text: string, values: readonly unknown[]): boolean {
  if (values.includes(null) && /^[-\w./:@]+$/.test(text)) return true;
  return (
    values.some((value) => value === undefined || Number.isNaN(value)) ||
    (/\[object \w+\]/.test(text) && values.some((value) => typeof value === 'object'))
  );
}

function environmentIn(exported: unknown): unknown {
  if (!isFields(exported) || 'default' in exported)
    return (exported as { default?: unknown } | null)?.default;
  // Named exports alone are no environment, though a CommonJS file's exports are.
  return '__esModule' in exported ? undefined : exported;
}

/** Runs a `.ts` or `.js` file, or reads a `.json` file. `fsCache` keeps what the compiler made. */
export async function evaluateFile(file: string, fsCache: boolean): Promise<Evaluation> {
  const unsetTexts = new Set<string>();
  const modules = new Modules(file, fsCache, (parts, ...values) => {
    const text = String.raw({ raw: parts }, ...values);
    if (hasUnset(text, values)) unsetTexts.add(text);
    return text;
  });
  const input = await (/\.json$/i.test(file)
    ? modules.run()
    : runToEnd(async () => environmentIn(await modules.run())));
  return { input, unsetTexts };
}
