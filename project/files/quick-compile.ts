// Loading Babel takes longer than rendering most environments, and Sucrase can compile most files.
import { type ObjectExpression, parse, type Program } from 'acorn';
import { simple as walk } from 'acorn-walk';
import { transform } from 'sucrase';

interface Module {
  readonly source: string;
  readonly ts?: boolean;
  /** Whether it is imported, and so may await, rather than required. */
  readonly async?: boolean;
}

/** Sucrase drops namespaces, and its imports could not be told from a file's own `require`. */
const FOR_BABEL = /\b(namespace|module)\s+[\w$.]+\s*\{|\b(require|import)\s*\(/;
const IMPORT = /require\((['"]).*?\1\)/g;
const EXPORTED = /(?<=\bexports\.\s*)[\w$]+(?=\s*=)|(?<=_createNamedExportFrom\(\w+, ')[^']+/g;
/** Sucrase's helpers, its marks on the module, and what it makes of imports and re-exports. */
const HEADING = /^("use strict"|Object\.defineProperty\(exports|function |_create|var \w+ = _\w+;)/;

const repeats = (names: readonly string[]): boolean => new Set(names).size < names.length;

function repeatsKey({ properties }: ObjectExpression): boolean {
  const names = properties.flatMap((property) => {
    if (property.type !== 'Property' || property.computed) return [];
    const { key } = property;
    return key.type === 'Literal' ? String(key.value) : (key as { name: string }).name;
  });
  return repeats(names);
}

function repeatsAnyKey(program: Program): boolean {
  let found = false;
  walk(program, { ObjectExpression: (node) => void (found ||= repeatsKey(node)) });
  return found;
}

/** Imports must run before all else, and Sucrase leaves them where they stand. */
function importsLate(program: Program, code: string): boolean {
  const statements = program.body.map(({ start, end }) => code.slice(start, end));
  const imports = (statement: string): boolean => statement.includes('require(');
  const above = statements.slice(0, statements.findLastIndex(imports) + 1);
  return above.some((statement) => !imports(statement) && !HEADING.test(statement));
}

/** Code for jiti to run, or nothing if the file is faulty or might not run as it does with Babel. */
export function quickCompile({ source, ts, async }: Module): string | undefined {
  if (FOR_BABEL.test(source)) return undefined;
  try {
    const { code } = transform(source, {
      transforms: ts ? ['typescript', 'imports'] : ['imports'],
      disableESTransforms: true,
      // As jiti's `interopDefault: false`: a default import is the export named "default".
      enableLegacyTypeScriptModuleInterop: true,
    });
    // As a script, which refuses `import.meta` and whatever else Sucrase has left as it was.
    const program = parse(code, { ecmaVersion: 2023, allowAwaitOutsideFunction: async });
    if (repeatsAnyKey(program) || repeats(code.match(EXPORTED) ?? []) || importsLate(program, code))
      return undefined;
    // What is imported may itself await, or be an ES module.
    return async
      ? code.replace(IMPORT, (call) => call.replace('require', 'await jitiImport'))
      : code;
  } catch {
    return undefined;
  }
}
