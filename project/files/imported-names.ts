// Reads from a module's syntax tree which names it takes from which modules. Compiled code would
// read a name that is not exported as `undefined`, which is the same as leaving a setting out.

/** The little that we use of Babel's nodes and paths, whose types jiti does not ship. */
export interface SyntaxNode {
  readonly type: string;
  readonly name?: string;
  readonly value?: unknown;
  readonly operator?: string;
  readonly computed?: boolean;
  readonly exportKind?: string;
  readonly loc?: { readonly start: { readonly line: number } };
  readonly key?: SyntaxNode;
  readonly id?: SyntaxNode;
  readonly left?: SyntaxNode;
  readonly callee?: SyntaxNode;
  readonly property?: SyntaxNode;
  readonly source?: SyntaxNode | null;
  readonly local?: SyntaxNode;
  readonly imported?: SyntaxNode;
  readonly exported?: SyntaxNode;
  readonly arguments?: readonly SyntaxNode[];
  readonly properties?: readonly SyntaxNode[];
  readonly specifiers?: readonly SyntaxNode[];
}

export interface SyntaxPath {
  readonly node: SyntaxNode;
  readonly parent: SyntaxNode;
  readonly parentPath: SyntaxPath;
  /** Which field of its parent it is. */
  readonly key: string | number;
  readonly scope: {
    getBinding(name?: string): { constant: boolean; referencePaths: SyntaxPath[] } | undefined;
  };
  traverse(visitor: Record<string, (path: SyntaxPath) => void>): void;
  replaceWith(node: object): void;
  unshiftContainer(field: string, node: object): void;
}

export interface Use {
  readonly from: string;
  readonly line?: number;
  /** An export and then its members, which are exports too for as long as they are of a module. */
  readonly names: readonly string[];
  /** The code asks whether it is there, as `typeof all.name` does. */
  readonly tested?: boolean;
  /** It is only exported again, under this name, so it may be a type. */
  readonly as?: string;
}

export interface ImportedNames {
  readonly uses: Use[];
  /** The modules that `import` and `export` statements name. */
  readonly sources: string[];
  /** Those of `export * from`. */
  readonly stars: string[];
}

const READS_NO_VALUE =
  /^(ExportSpecifier|TS(TypeReference|TypeQuery|QualifiedName|ExpressionWith\w+))$/;

/** The name that a key or a specifier spells out. */
function spelt(node?: SyntaxNode | null, computed = false): string | undefined {
  if (node?.type === 'StringLiteral') return String(node.value);
  return computed ? undefined : node?.name;
}

const isTested = ({ key, parent }: SyntaxPath): boolean =>
  key === 'test' ||
  /^(Unary|Optional\w+)Expression$/.test(parent.type) ||
  (parent.type === 'LogicalExpression' && key === 'left');

type Members = Pick<Use, 'names' | 'line' | 'tested'>;

function membersOfVariable(scope: SyntaxPath['scope'], name?: string): Members[] {
  const binding = scope.getBinding(name);
  const places = binding?.constant ? binding.referencePaths : [];
  // After `'name' in all`, even TypeScript lets the code read it.
  const asked = places.map(({ parent }) => parent.operator === 'in' && spelt(parent.left, true));
  const members = places.flatMap(membersOf).filter(({ names }) => !asked.includes(names[0]));
  const tested = new Set(members.flatMap(({ names, tested }) => (tested ? [names[0]] : [])));
  return members.map((member) => ({ ...member, tested: tested.has(member.names[0]) }));
}

/** What the code around an expression reads from it by name. */
function membersOf({ key, parent, parentPath, scope }: SyntaxPath): Members[] {
  const line = parent.loc?.start.line;
  const name = key === 'object' ? spelt(parent.property, parent.computed) : undefined;
  if (name !== undefined) {
    const [inner] = parentPath.key === 'object' ? membersOf(parentPath) : [];
    const tested = isTested(parentPath) || inner?.tested;
    return [{ names: [name, ...(inner?.names ?? [])], line, tested }];
  }
  if (key !== 'init') return [];
  if (parent.id?.type === 'Identifier') return membersOfVariable(scope, parent.id.name);
  return (parent.id?.properties ?? []).flatMap(({ key, computed, value }) => {
    const taken = spelt(key, computed);
    if (taken === undefined) return [];
    return [{ names: [taken], line, tested: (value as SyntaxNode).type === 'AssignmentPattern' }];
  });
}

function usesOfImport(specifier: SyntaxNode, { scope }: SyntaxPath): Omit<Use, 'from'>[] {
  const local = specifier.local?.name;
  const members = membersOfVariable(scope, local);
  if (specifier.type === 'ImportNamespaceSpecifier') return members;
  const name = spelt(specifier.imported) ?? 'default';
  const own = { names: [name], line: specifier.loc?.start.line };
  const places = scope.getBinding(local)?.referencePaths ?? [];
  const exports = places.flatMap(({ parent }) => spelt(parent.exported) ?? []);
  const isRead = places.some(({ parent }) => !READS_NO_VALUE.test(parent.type));
  return [
    ...(isRead || exports.length === 0 ? [own] : exports.map((as) => ({ ...own, as }))),
    ...members.map((member) => ({ ...member, names: [name, ...member.names] })),
  ];
}

/** Call it once TypeScript's plugin has removed the imports that only name types. */
export function importedNames(program: SyntaxPath): ImportedNames {
  const found: ImportedNames = { uses: [], sources: [], stars: [] };
  const add = (from: string, uses: readonly Omit<Use, 'from'>[]): void =>
    void found.uses.push(...uses.map((use) => ({ ...use, from })));
  program.traverse({
    'ImportDeclaration|ExportNamedDeclaration|ExportAllDeclaration'(statement) {
      const { type, source, specifiers = [], exportKind } = statement.node;
      const from = spelt(source);
      if (from === undefined || exportKind === 'type') return;
      found.sources.push(from);
      if (type === 'ExportAllDeclaration') found.stars.push(from);
      for (const specifier of specifiers) {
        const [name, as] = [spelt(specifier.local), spelt(specifier.exported)];
        if (type === 'ImportDeclaration') add(from, usesOfImport(specifier, statement));
        else if (name !== undefined && specifier.exportKind !== 'type')
          add(from, [{ names: [name], as, line: specifier.loc?.start.line }]);
      }
    },
    CallExpression({ node, parent, parentPath }) {
      const from = node.callee?.type === 'Import' && spelt(node.arguments?.[0], true);
      if (from && parent.type === 'AwaitExpression') add(from, membersOf(parentPath));
    },
  });
  return found;
}
