import { Construct } from 'constructs';
import * as keelson from 'keelson';
import * as path from 'node:path';
import ts from 'typescript';
import { KEELSON_VERSION } from '../../core/version';
import manifest from '../../package.json';
import { typeErrors } from '../support/compile';
import { ROOT } from '../support/process';
import { expectPinned } from './pins';

const modules = Object.entries(manifest.exports).flatMap(([subpath, target]) =>
  typeof target === 'string'
    ? []
    : {
        name: path.posix.join('keelson', subpath),
        file: path.join(ROOT, target.default.replace(/^\.\/dist\/(.*)\.js$/, '$1.ts')),
      },
);

/** Beside the constructs: what the manual shows, and what users' files or Pulumi's state hold. */
const PROMISED = [
  ...['defineEnvironment', 'render', 'environmentOf', 'secretsIn', 'bundlesIn', 'patchBundle'],
  ...[
    'deployStack',
    'Environment',
    'EnvironmentArgs',
    'EnvironmentSettings',
    'DatabaseOutputs',
    'provider',
    'AppSettings',
    'DatabaseSettings',
    'StaticVolume',
  ],
];

// The manual names every construct, and a user needs its props.
const isPromised = (name: string) =>
  PROMISED.includes(name) || keelson[name.replace(/Props$/, '')]?.prototype instanceof Construct;

function propsOf(exported: ts.Symbol, checker: ts.TypeChecker): string[] {
  if (!exported.name.endsWith('Props')) return [];
  const isAlias = exported.flags & ts.SymbolFlags.Alias;
  const type = checker.getDeclaredTypeOfSymbol(
    isAlias ? checker.getAliasedSymbol(exported) : exported,
  );
  return checker.getPropertiesOfType(type).map(({ name }) => name);
}

test('the promised exports, and the props of each construct, are pinned', () => {
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, types: [] };
  const program = ts.createProgram(
    modules.map(({ file }) => file),
    options,
  );
  const checker = program.getTypeChecker();
  const exported = modules.flatMap(({ name: module, file }) => {
    const symbols = checker.getExportsOfModule(
      checker.getSymbolAtLocation(program.getSourceFile(file)!)!,
    );
    const values = Object.keys(jest.requireActual(file));
    return symbols
      .filter(({ name }) => isPromised(name))
      .flatMap((symbol) => [
        `${module} ${symbol.name} (${values.includes(symbol.name) ? 'value' : 'type'})`,
        ...propsOf(symbol, checker).map((prop) => `${module} ${symbol.name}.${prop}`),
      ]);
  });
  const paths = Object.keys(manifest.exports).map((subpath) => path.posix.join('keelson', subpath));
  expectPinned('exports', [...paths, ...exported], "Users' code imports it");
});

test('the members that the manual shows exist, whatever their types are called', () => {
  const reading = (members: string) => `
    import * as k from 'keelson';
    declare const identity: k.DatabaseIdentity, store: k.ObjectStore;
    declare const rendering: ReturnType<typeof k.render>;
    declare const bundle: ReturnType<typeof k.bundlesIn>[number];
    declare const secret: ReturnType<typeof k.secretsIn>[number];
    export default [${members}];`;
  const errors = typeErrors({
    shown: reading(`identity.database, identity.owner, store.name, rendering.units[0]?.objects,
      bundle.url, bundle.patches, secret.name, secret.namespace, secret.recipe`),
    gone: reading('bundle.address'),
  });
  expect(errors).toEqual({ shown: [], gone: [expect.stringContaining("'address'")] });
});

test("the command reports the package's version", () => {
  expect(KEELSON_VERSION).toBe(manifest.version);
});
