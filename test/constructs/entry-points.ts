// What the package exports, as the TypeScript checker sees it.
import * as path from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/process';

export interface EntryPoint {
  readonly checker: ts.TypeChecker;
  readonly exported: readonly ts.Symbol[];
  readonly resolve: (symbol: ts.Symbol) => ts.Symbol;
}

export function entryPoint(file: string): EntryPoint {
  const root = path.join(ROOT, file);
  const program = ts.createProgram([root], {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
    strict: true,
    types: [],
  });
  const checker = program.getTypeChecker();
  const resolve = (symbol: ts.Symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const module = checker.getSymbolAtLocation(program.getSourceFile(root)!)!;
  return { checker, resolve, exported: checker.getExportsOfModule(module).map(resolve) };
}
