// What Keelson adds to Babel, which jiti runs. Nothing checks types when a file is loaded.
import * as os from 'node:os';
import * as path from 'node:path';
import { importedNames, type SyntaxPath } from './imported-names';

/** jiti's cache knows nothing of plugins. Raise the number whenever this one's output changes. */
export const cacheFolder = (): string => path.join(os.tmpdir(), 'jiti-keelson-1');

/** The module that compiled code calls first. */
export const LINK = 'keelson:link';
const TAG = '__keelsonText';

interface Babel {
  readonly template: { readonly statement: { ast(code: string): object } };
}

type Program = SyntaxPath & { readonly node: { readonly sourceType: string } };

/** The later of two equal keys would silently win. */
function refuseRepeatedKeys({ node }: SyntaxPath): void {
  const lines = new Map<string, number | undefined>();
  for (const { type, computed, key, loc } of node.properties ?? []) {
    if (type !== 'ObjectProperty' || computed) continue;
    const name = key?.name ?? String(key?.value);
    if (lines.has(name)) {
      const both = `lines ${lines.get(name)} and ${loc?.start.line}`;
      throw new Error(`"${name}" is given twice, at ${both}; rename or remove one`);
    }
    lines.set(name, loc?.start.line);
  }
}

function tagTemplate(template: SyntaxPath): void {
  if (template.key === 'quasi') return;
  const tag = { type: 'Identifier', name: TAG };
  template.replaceWith({ type: 'TaggedTemplateExpression', tag, quasi: template.node });
}

/** Sends a module's imports, and the values in its templates, through `Modules`. */
export function compilerPlugin({ template }: Babel): object {
  let facts: string;
  return {
    visitor: {
      ObjectExpression: refuseRepeatedKeys,
      Program: {
        enter(program: Program): void {
          facts = JSON.stringify([importedNames(program), program.node.sourceType === 'module']);
        },
        // By now jiti has turned each import into a call of `require` or `jitiImport`.
        exit(program: Program): void {
          program.traverse({ TemplateLiteral: tagTemplate });
          const call = `require('${LINK}')(module, require, ...${facts})`;
          const first = `var [require, jitiImport, ${TAG}] = ${call};`;
          // Babel sorts statements by this number, and gives the imports 3.
          program.unshiftContainer('body', { ...template.statement.ast(first), _blockHoist: 4 });
        },
      },
    },
  };
}
