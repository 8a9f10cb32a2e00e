// Walks the type of each construct's props. One error names every bad prop, so props that hold
// only the value under test are enough: the test looks for the line about that value.
import { Testing } from 'cdk8s';
import { Construct } from 'constructs';
import * as keelson from 'keelson';
import ts from 'typescript';
import { formatPath, type Path } from '../../core/path';
import { UserError } from '../../core/problem';
import { entryPoint } from './entry-points';

const { checker, exported } = entryPoint('index.ts');
const chart = Testing.chart();

// The schema of environment files checks a PostgresDatabase.
const constructs = Object.keys(keelson).filter(
  (name) => keelson[name].prototype instanceof Construct && name !== 'PostgresDatabase',
);

interface Place {
  readonly at: Path;
  /** Whole props with this value at that path. */
  readonly holding: (value: unknown) => unknown;
}

interface Case extends Place {
  readonly value: unknown;
  readonly refused: boolean;
}

const membersOf = (type: ts.Type) => (type.isUnion() ? type.types : [type]);
const is = (type: ts.Type, flags: ts.TypeFlags) => (type.flags & flags) !== 0;
const isOptional = (prop: ts.Symbol) => (prop.flags & ts.SymbolFlags.Optional) !== 0;
const typeOf = (prop: ts.Symbol) => checker.getNonNullableType(checker.getTypeOfSymbol(prop));
const literal = (type: ts.Type) => JSON.parse(checker.typeToString(type));

function* casesBelow(type: ts.Type, place: Place, hasSiblings: boolean): Generator<Case> {
  const below = (key: string | number, wrap: (value: unknown) => unknown): Place => ({
    at: [...place.at, key],
    holding: (value) => place.holding(wrap(value)),
  });
  if (checker.isArrayType(type)) {
    const [item] = checker.getTypeArguments(type as ts.TypeReference);
    return yield* cases(
      item!,
      below(0, (value) => [value]),
    );
  }
  const entry = type.getStringIndexType();
  if (entry && is(entry, ts.TypeFlags.Unknown)) return;
  if (entry)
    return yield* cases(
      entry,
      below('a', (a) => ({ a })),
    );
  if (type.isClass()) return yield { ...place, value: {}, refused: true };

  // A member of a union is told by its kind, or else by its first prop.
  const props = checker.getPropertiesOfType(type);
  const kind = props.find((prop) => prop.name === 'kind' && !isOptional(prop));
  const marks = kind
    ? membersOf(typeOf(kind)).map((one) => ({ kind: literal(one) }))
    : [hasSiblings ? { [props[0]!.name]: undefined } : {}];
  for (const mark of marks) {
    for (const prop of props) {
      const own = below(prop.name, (value) => ({ ...mark, [prop.name]: value }));
      yield { ...own, value: undefined, refused: !isOptional(prop) };
      yield* cases(typeOf(prop), own);
    }
  }
}

function* cases(type: ts.Type, place: Place): Generator<Case> {
  const members = membersOf(type);
  const has = (flags: ts.TypeFlags) => members.some((member) => is(member, flags));
  const objects = members.filter((one) => is(one, ts.TypeFlags.Object | ts.TypeFlags.Intersection));
  const bad = [
    null,
    -2,
    1.5,
    NaN,
    ...(has(ts.TypeFlags.String) ? [] : ['misspelt', '1']),
    ...(has(ts.TypeFlags.BooleanLike) ? [] : [true]),
    ...(objects.length > 0 ? [] : [{ toString: 1 }]),
    ...(objects.some((one) => checker.isArrayType(one)) ? [{}] : [['1']]),
    // An amount of CPU may be a number, as in an environment file.
  ].filter((value) => value !== 1.5 || place.at.at(-1) !== 'cpu');
  for (const value of bad) yield { ...place, value, refused: true };
  for (const member of members) {
    if (is(member, ts.TypeFlags.Literal))
      yield { ...place, value: literal(member), refused: false };
  }
  for (const object of objects) yield* casesBelow(object, place, objects.length > 1);
}

function errorOf(name: string, props: unknown): string {
  const scope = new Construct(chart, 'Scope');
  try {
    new keelson[name](scope, 'It', props);
    return '';
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return error.message;
  } finally {
    chart.node.tryRemoveChild('Scope');
  }
}

test.each(constructs)(
  '%s refuses what the type of its props does not allow, and only that',
  (name) => {
    const type = checker.getDeclaredTypeOfSymbol(
      exported.find((it) => it.name === `${name}Props`)!,
    );
    const all = [...cases(type, { at: [], holding: (props) => props })];
    const wrong = all.flatMap(({ at, holding, value, refused }) => {
      const path = formatPath(at) || 'props';
      const isNamed = errorOf(name, holding(value)).includes(`\n  ${path}: `);
      return isNamed === refused
        ? []
        : `${path} ${refused ? 'takes' : 'refuses'} ${JSON.stringify(value)}`;
    });
    expect(all.length).toBeGreaterThan(20);
    expect(wrong).toEqual([]);
  },
);
