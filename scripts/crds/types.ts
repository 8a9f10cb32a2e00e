import { compile, type JSONSchema } from 'json-schema-to-typescript';
import { FIELDS, OPAQUE } from './fields';

/** Only the names and types, without upstream's descriptions. */
function shape(schema: JSONSchema, only?: readonly string[]): JSONSchema {
  const { type, items, properties, additionalProperties: values } = schema;
  if (schema['x-kubernetes-int-or-string']) return { type: 'string' };
  if (items) return { type, items: shape(items as JSONSchema) };
  if (typeof values === 'object') return { type, additionalProperties: shape(values) };
  if (!properties) return { type: type === 'integer' ? 'number' : type };
  const fields = (only ?? Object.keys(properties)).map((name): [string, JSONSchema] => {
    const field = properties[name];
    if (!field) throw new Error(`the CRD has no field "${name}"; correct scripts/crds/fields.ts`);
    return [name, OPAQUE.includes(name) ? { tsType: 'Record<string, unknown>' } : shape(field)];
  });
  const { required = [] } = schema as { required?: string[] };
  return { type, required, properties: Object.fromEntries(fields), additionalProperties: false };
}

export async function crdTypes(schemas: ReadonlyMap<string, JSONSchema>): Promise<string> {
  const types = [];
  for (const [type, parts] of Object.entries(FIELDS)) {
    for (const [part, names] of Object.entries(parts)) {
      const schema = schemas.get(type)?.properties?.[part] ?? {};
      const name = `${type.split(' ')[1]}${part === 'spec' ? 'Spec' : 'Status'}`;
      const style = { printWidth: 100, singleQuote: true };
      types.push(
        await compile(shape(schema, names.split(/\s+/)), name, { bannerComment: '', style }),
      );
    }
  }
  return `// Written by "npm run types". To add a field, name it in scripts/crds/fields.ts.\n\n${types.join('\n')}`;
}
