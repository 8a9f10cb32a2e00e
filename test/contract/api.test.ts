import * as path from 'node:path';
import ts from 'typescript';
import manifest from '../../package.json';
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

/** Its public members, without those that it inherits from another package. */
function membersOf(symbol: ts.Symbol, checker: ts.TypeChecker): string[] {
  if (!(symbol.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface))) return [];
  const isPublic = (declaration: ts.Declaration) =>
    !declaration.getSourceFile().fileName.includes('/node_modules/') &&
    !(ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier);
  return checker
    .getPropertiesOfType(checker.getDeclaredTypeOfSymbol(symbol))
    .filter(({ declarations = [] }) => declarations.some(isPublic))
    .map(({ name }) => name);
}

test('the exported values and types, and their members, are pinned', () => {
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
    return symbols.flatMap((symbol) => {
      const isAlias = symbol.flags & ts.SymbolFlags.Alias;
      const members = membersOf(isAlias ? checker.getAliasedSymbol(symbol) : symbol, checker);
      return [
        `${module} ${symbol.name} (${values.includes(symbol.name) ? 'value' : 'type'})`,
        ...members.map((member) => `${module} ${symbol.name}.${member}`),
      ];
    });
  });
  const paths = Object.keys(manifest.exports).map((subpath) => path.posix.join('keelson', subpath));
  expectPinned('exports', [...paths, ...exported], "Users' code imports it");
});
