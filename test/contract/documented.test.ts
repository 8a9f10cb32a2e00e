// Every type that a user meets through props, members and methods can be imported, and is documented.
import ts from 'typescript';
import { entryPoint } from '../constructs/entry-points';

const fileOf = (node: ts.Node) => node.getSourceFile().fileName;
const isOurs = (node: ts.Node) => !fileOf(node).includes('/node_modules/');
const isNamedType = (node: ts.Node) =>
  ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node);
const isHidden = (node: ts.Declaration) =>
  (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier) !== 0;
const hasDefault = (node: ts.Node) =>
  ts.getJSDocTags(node).some(({ tagName, comment }) => tagName.text === 'default' && comment);

function audit(file: string) {
  const { checker, exported, resolve } = entryPoint(file);

  function referredTo(node: ts.Node): ts.Symbol | undefined {
    const name = ts.isTypeReferenceNode(node)
      ? node.typeName
      : ts.isExpressionWithTypeArguments(node) && node.expression;
    const symbol = name && checker.getSymbolAtLocation(name);
    return symbol ? resolve(symbol) : undefined;
  }

  /** Whether it follows from a zod schema or a CRD, whose fields are documented with those. */
  function isDerived(node: ts.Node, seen = new Set<ts.Node>()): boolean {
    if (/\/node_modules\/zod\/|\/upstream\/generated\//.test(fileOf(node))) return true;
    if (seen.has(node) || !isOurs(node) || ts.isTypeElement(node) || ts.isClassElement(node))
      return false;
    seen.add(node);
    const target = referredTo(node)?.declarations?.[0];
    if (target && isDerived(target, seen)) return true;
    return ts.forEachChild(node, (child) => isDerived(child, seen)) ?? false;
  }

  const reached = new Set<ts.Symbol>();
  const withoutDefault = new Set<string>();
  const visited = { given: new Set<ts.Node>(), read: new Set<ts.Node>() };

  /** Only what a user gives has defaults. What a user reads may simply be absent. */
  function visit(node: ts.Node, use: 'given' | 'read', path: string): void {
    if (visited[use].has(node) || ts.isBlock(node)) return;
    visited[use].add(node);
    if (ts.isClassElement(node) && isHidden(node)) return;
    if (ts.isTypeAliasDeclaration(node) && isDerived(node)) return;
    const here = ts.isPropertySignature(node) ? `${path}.${node.name.getText()}` : path;
    if (ts.isPropertySignature(node) && node.questionToken && use === 'given' && !hasDefault(node))
      withoutDefault.add(here);
    const symbol = referredTo(node);
    const target = symbol?.declarations?.find((one) => isNamedType(one) && isOurs(one));
    if (symbol && target) {
      reached.add(symbol);
      visit(target, ts.isClassDeclaration(target) ? 'read' : use, symbol.name);
    }
    ts.forEachChild(node, (child) => visit(child, ts.isParameter(node) ? 'given' : use, here));
  }

  const types = exported.filter(({ declarations }) => declarations?.some(isNamedType));
  for (const { name, valueDeclaration } of types) {
    if (valueDeclaration) visit(valueDeclaration, 'read', name);
  }
  const names = (symbols: readonly ts.Symbol[]) => symbols.map(({ name }) => name).sort();
  return {
    reached: names([...reached]),
    notExported: names([...reached].filter((symbol) => !exported.includes(symbol))),
    withoutComment: names(types.filter((it) => it.getDocumentationComment(checker).length === 0)),
    withoutDefault: [...withoutDefault].sort(),
  };
}

test.each([
  ['index.ts', ['PoolerProps', 'InitdbOptions', 'ConnectionOptions', 'InClusterStoreAddress']],
  ['stacks/pulumi/index.ts', ['EnvironmentArgs', 'EnvironmentSettings', 'DatabaseOutputs']],
])('%s exports and documents each type that its classes reach', (file, some) => {
  expect(audit(file)).toEqual({
    reached: expect.arrayContaining(some),
    notExported: [],
    withoutComment: [],
    withoutDefault: [],
  });
});
