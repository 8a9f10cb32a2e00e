import { suggest } from '../../core/problem';
import type { ImportedNames, Use } from './imported-names';

/** A module that has run, as an `import` sees it. */
export interface LoadedModule {
  /** How messages name it. */
  readonly name: string;
  readonly namespace: object;
  /** Absent for a package, whose types we cannot see. */
  readonly source?: string;
  readonly isModule?: boolean;
  readonly running?: { readonly loaded: boolean };
  readonly names?: ImportedNames;
  /** By the text after `from`. */
  readonly imports?: ReadonlyMap<string, LoadedModule>;
}

interface Export {
  readonly module: LoadedModule;
  readonly name: string;
}

/** Follows a name through `export … from`, without running a getter. */
function origin({ module, name }: Export, seen: LoadedModule[] = []): Export {
  const { namespace, names, imports } = module;
  const isPassedOn = Object.getOwnPropertyDescriptor(namespace, name)?.get !== undefined;
  if (!isPassedOn || !names || seen.includes(module)) return { module, name };
  const named = names.uses.find(({ as }) => as === name);
  const next = named
    ? imports?.get(named.from)
    : names.stars.map((from) => imports?.get(from)).find((star) => star && name in star.namespace);
  if (!next) return { module, name };
  return origin({ module: next, name: named?.names[0] ?? name }, [...seen, module]);
}

const isTypeScript = ({ name }: LoadedModule): boolean => /\.[cm]?tsx?$/i.test(name);

/** TypeScript lets `export { Name } from` pass on a type, of which no trace is left at run time. */
function mayBeType({ module, name }: Export): boolean {
  const { source } = module;
  if (source === undefined) return true;
  const words = source.split(/[^\p{ID_Continue}$]+/u);
  return isTypeScript(module) && (words.includes(name) || /export\s*(type\s*)?\*/.test(source));
}

function isExcused(user: LoadedModule, use: Use, missing: Export): boolean {
  // It failed before its end, for a reason that says more.
  if (missing.module.running?.loaded === false) return true;
  if (use.as !== undefined) return isTypeScript(user) && mayBeType(missing);
  // Between a project's own TypeScript files nothing is optional, and `tsc` refuses the test too.
  return Boolean(use.tested) && !(isTypeScript(user) && missing.module.isModule);
}

function advice({ module, name }: Export): string {
  const known = Object.keys(module.namespace).filter((key) => key !== '__esModule');
  const named = known.filter((key) => key !== 'default');
  if (named.length === 0) {
    return known.length > 0 ? 'import its default export, without braces' : 'export it there';
  }
  return name === 'default'
    ? `name an export in braces, such as { ${named[0]} }`
    : suggest(name, named);
}

/** Throws for the first name that one of these modules takes from another, which lacks it. */
export function refuseMissingExports(modules: readonly LoadedModule[]): void {
  const byNamespace = new Map<unknown, LoadedModule>(modules.map((one) => [one.namespace, one]));
  for (const user of modules) {
    for (const use of user.names?.uses ?? []) {
      let module = user.imports?.get(use.from);
      for (const name of use.names) {
        if (!module) break;
        const wanted = origin({ module, name });
        const found = Object.getOwnPropertyDescriptor(wanted.module.namespace, wanted.name);
        if (!found && !isExcused(user, use, wanted)) {
          const what = wanted.name === 'default' ? 'default export' : `export "${wanted.name}"`;
          throw new Error(
            `${user.name}, line ${use.line}: ${wanted.module.name} has no ${what}; ${advice(wanted)}`,
          );
        }
        module = byNamespace.get(found?.value);
      }
    }
  }
}
