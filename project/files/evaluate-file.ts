import { createJiti } from 'jiti';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as keelson from '../../index';
import { isFields } from '../../core/merge';
import { decode } from './decode';
import { readJson } from './read-json';

interface PropertyNode {
  readonly type: string;
  readonly computed?: boolean;
  readonly key?: { readonly name?: string; readonly value?: string | number };
  readonly loc?: { readonly start: { readonly line: number } };
}

/** A Babel plugin. Nothing checks types here, so the later of two equal keys would silently win. */
const NO_REPEATED_KEYS = {
  visitor: {
    ObjectExpression({ node }: { node: { properties: readonly PropertyNode[] } }): void {
      const lines = new Map<string, number | undefined>();
      for (const { type, computed, key, loc } of node.properties) {
        if (type !== 'ObjectProperty' || computed) continue;
        const name = key?.name ?? String(key?.value);
        if (lines.has(name)) {
          const both = `lines ${lines.get(name)} and ${loc?.start.line}`;
          throw new Error(`"${name}" is given twice, at ${both}; rename or remove one`);
        }
        lines.set(name, loc?.start.line);
      }
    },
  },
};

function runModule(file: string, source: string, fsCache: boolean): unknown {
  const jiti = createJiti(file, {
    // The file gets this very package, wherever it lies and whatever is installed beside it.
    virtualModules: { keelson },
    moduleCache: false,
    interopDefault: false,
    transformOptions: { babel: { plugins: [NO_REPEATED_KEYS] } },
    ...(!fsCache && { fsCache }),
  });
  const ext = path.extname(file).toLowerCase();
  // Left to Node, a .js module would be cached and would not get the package above.
  return jiti.evalModule(source, { filename: file, ext, async: true, forceTranspile: true });
}

/** What a `.ts`, `.js` or `.json` file exports. `fsCache` keeps what the compiler made of it. */
export async function evaluateFile(file: string, fsCache: boolean): Promise<unknown> {
  const source = decode(fs.readFileSync(file));
  if (path.extname(file).toLowerCase() === '.json') return readJson(source);
  const exported = await runModule(file, source, fsCache);
  if (!isFields(exported) || 'default' in exported)
    return (exported as { default?: unknown } | null)?.default;
  // Named exports alone are no environment, though a CommonJS file's exports are.
  return '__esModule' in exported ? undefined : exported;
}
