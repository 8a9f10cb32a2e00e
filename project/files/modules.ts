// Runs an environment file and the project's files that it imports. jiti finds and compiles them,
// but by itself it would take any bytes for UTF-8, and leave JSON and JavaScript to Node's cache.
import { createJiti } from 'jiti';
import * as fs from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import * as path from 'node:path';
import { fileURLToPath } from 'node:url';
import { isModuleNamespaceObject } from 'node:util/types';
import { isFields } from '../../core/merge';
import * as keelson from '../../index';
import { cacheFolder, compilerPlugin, LINK } from './compiler-plugin';
import { decode } from './decode';
import type { ImportedNames } from './imported-names';
import { type LoadedModule, refuseMissingExports } from './missing-exports';
import { readJson } from './read-json';

const MAX_FILE_BYTES = 16 * 2 ** 20;
const OURS = /^(?!.*[\\/]node_modules[\\/]).*\.([cm]?[jt]sx?|json)$/i;

type Jiti = ReturnType<typeof createJiti>;
type Target = { readonly file: string } | { readonly other: string };

interface Running {
  readonly filename: string;
  readonly exports: unknown;
  readonly loaded: boolean;
}

interface OwnFile {
  readonly source: string;
  /** Its `module` object. */
  running?: Pick<Running, 'exports'>;
  /** What an `import` sees, unless the file is CommonJS or JSON. */
  module?: LoadedModule;
}

/** CommonJS or JSON as an `import` sees it: the whole as the default, and each key by its name. */
function asNamespace(exports: unknown): object {
  const keys = Object.getOwnPropertyDescriptors(Object(exports));
  return Object.defineProperties({}, { ...keys, default: { value: exports } });
}

function packageModule(specifier: string, exports: unknown): LoadedModule {
  const name = `"${specifier}"`;
  if (specifier === 'keelson') return { name, namespace: keelson };
  if (!isModuleNamespaceObject(exports)) {
    const isCompiled = isFields(exports) && '__esModule' in exports && 'default' in exports;
    return { name, namespace: isCompiled ? exports : asNamespace(exports) };
  }
  // Node finds only some of the names that a CommonJS package exports, and `tsc` allows them all.
  const whole = (exports as { default?: unknown }).default;
  const isCommonJs = Object.values(createRequire(__filename).cache).some(
    (required) => whole !== undefined && required?.exports === whole,
  );
  return { name, namespace: isCommonJs ? asNamespace(whole) : (exports as object) };
}

/** One run of an environment file. Each of the project's files runs once in it. */
export class Modules {
  private readonly files = new Map<string, OwnFile>();
  private readonly loaded = new Set<LoadedModule>();
  private readonly jiti: Jiti;
  private withPaths?: Jiti;

  constructor(
    private readonly entry: string,
    fsCache: boolean,
    /** Stands in for every template literal. */
    private readonly tag: (parts: readonly string[], ...values: unknown[]) => string,
  ) {
    this.jiti = createJiti(entry, {
      // The file gets this very package, wherever it lies and whatever is installed beside it.
      virtualModules: { keelson, [LINK]: this.link.bind(this) },
      moduleCache: false,
      interopDefault: false,
      fsCache: fsCache && cacheFolder(),
      transformOptions: {
        babel: {
          plugins: [compilerPlugin],
          // CommonJS stays as Node would run it.
          sourceType: 'unambiguous',
          parserOpts: { allowReturnOutsideFunction: true },
        },
      },
    });
  }

  /** What the environment file exports. */
  async run(): Promise<unknown> {
    try {
      return await this.evaluate(this.entry, true);
    } finally {
      // Only now has each circle of imports closed. If the file failed, this is the likely cause.
      refuseMissingExports([...this.loaded]);
    }
  }

  private shown(file: string): string {
    return path.relative(path.dirname(this.entry), file);
  }

  /** A promise only if `async`. Inside a circle of imports, it gives the exports so far. */
  private evaluate(file: string, async: boolean): unknown {
    const known = this.files.get(file);
    if (known?.running) return known.running.exports;
    const ext = path.extname(file).toLowerCase();
    let source: string;
    try {
      if (fs.statSync(file).size > MAX_FILE_BYTES)
        throw new Error('it is over the limit of 16 MiB; split it');
      source = decode(fs.readFileSync(file));
      const running = ext === '.json' ? { exports: readJson(source) } : undefined;
      this.files.set(file, { source, running });
      if (running) return running.exports;
    } catch (error) {
      throw file === this.entry
        ? error
        : new Error(`${this.shown(file)}: ${(error as Error).message}`);
    }
    return this.jiti.evalModule(source, { filename: file, ext, async, forceTranspile: true });
  }

  /** The file that the `paths` or `baseUrl` of tsconfig.json give, which `tsc` tries first. */
  private mapped(specifier: string, plain?: string): string | undefined {
    try {
      this.withPaths ??= createJiti(this.entry, { tsconfigPaths: true, fsCache: false });
    } catch (error) {
      // A tsconfig.json that cannot be read must not hold up a file that does without it.
      if (plain) return undefined;
      throw new Error(
        `Cannot find module '${specifier}', and tsconfig.json cannot be read: ${(error as Error).message}`,
      );
    }
    return this.withPaths.esmResolve(specifier, { try: true });
  }

  /** The project's own file that an import names, or else what to ask jiti for. */
  private resolve(specifier: string, beside: Jiti): Target {
    if (specifier === 'keelson' || isBuiltin(specifier)) return { other: specifier };
    const plain = beside.esmResolve(specifier, { try: true });
    const url = (specifier.startsWith('.') ? undefined : this.mapped(specifier, plain)) ?? plain;
    const file = url?.startsWith('file:') ? fileURLToPath(url) : specifier;
    return url && OURS.test(file) ? { file } : { other: plain ? specifier : file };
  }

  private ownModule(file: string, exports: unknown): LoadedModule {
    const { module, source } = this.files.get(file) ?? {};
    if (module && module.namespace === exports) return module;
    return { name: this.shown(file), namespace: asNamespace(exports), source };
  }

  /** Each compiled module calls this first, and gets its `require`, its `import` and its tag. */
  private link(running: Running, beside: Jiti, names: ImportedNames, isModule: boolean): unknown[] {
    const { filename } = running;
    const imports = new Map<string, LoadedModule>();
    const own = this.files.get(filename);
    if (!own) return [beside, beside.import, this.tag];
    const name = this.shown(filename);
    const namespace = running.exports as object;
    const self = { name, namespace, source: own.source, isModule, names, imports, running };
    // A file that forgot its `export` would otherwise have `{}` as its default.
    const isCommonJs = !isModule && own.source.includes('exports');
    Object.assign(own, { running, module: isCommonJs ? undefined : self });
    this.loaded.add(self);

    const taken = (specifier: string, target: Target, exports: unknown): object => {
      const module =
        'file' in target ? this.ownModule(target.file, exports) : packageModule(specifier, exports);
      imports.set(specifier, module);
      this.loaded.add(module);
      return module.namespace;
    };
    const require = (specifier: string): unknown => {
      const target = this.resolve(specifier, beside);
      const exports: unknown =
        'file' in target ? this.evaluate(target.file, false) : beside(target.other);
      // In a module that was itself required, this call may be a compiled `import`.
      return names.sources.includes(specifier) ? taken(specifier, target, exports) : exports;
    };
    const load = async (specifier: string | URL): Promise<object> => {
      const target = this.resolve(String(specifier), beside);
      const exports = await ('file' in target
        ? this.evaluate(target.file, true)
        : beside.import(target.other));
      return taken(String(specifier), target, exports);
    };
    return [Object.assign(require, beside), load, this.tag];
  }
}
