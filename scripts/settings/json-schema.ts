import * as z from 'zod';

/** The part of JSON Schema that zod emits for an environment. */
export interface Schema {
  readonly $ref?: string;
  readonly $defs?: Readonly<Record<string, Schema>>;
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly default?: unknown;
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly items?: Schema;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly required?: readonly string[];
  readonly minimum?: number;
  readonly maximum?: number;
}

/** What a user may write, as opposed to what parsing makes of it. */
export function inputSchema(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    // zod leaves out the default of a setting that is transformed, though it is what applies.
    override: ({ zodSchema, jsonSchema }) => {
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default ??= zodSchema.def.defaultValue;
      // JSON Schema has no functions, which are all that our custom types stand for.
      if (zodSchema instanceof z.ZodCustom) Object.assign(jsonSchema, { type: 'function' });
    },
  }) as Schema;
}

/** A union's members, however deeply nested. Anything else is its own only member. */
export function alternatives(schema: Schema): Schema[] {
  const members = schema.anyOf ?? schema.oneOf;
  if (members) return members.flatMap(alternatives);
  if (typeof schema.type !== 'object') return [schema];
  return schema.type.map((type) => ({ ...schema, type }));
}

/** The id of a shared shape. zod makes up one with underscores for plain JSON, which recurses. */
export function sharedName({ $ref }: Schema): string | undefined {
  const name = $ref?.split('/').at(-1);
  return name?.startsWith('__') ? undefined : name;
}
