import * as z from 'zod';
import { inputSchema } from './json-schema';

/** Leaves out what validators refuse: functions, and zod's own formats, which have a pattern too. */
function standardOnly(key: string, value: unknown): unknown {
  if (key === 'type' && Array.isArray(value) && value.includes('function')) {
    const types = value.filter((type) => type !== 'function');
    return types.length === 1 ? types[0] : types;
  }
  return key === 'format' && (value === 'cidrv4' || value === 'cidrv6') ? undefined : value;
}

/** The published JSON Schema. It knows shapes; `keelson synth` checks much more. */
export function editorSchema(environment: z.ZodObject): string {
  const file = environment.extend({
    $schema: z.string().optional().describe('Where editors find this schema.'),
  });
  const schema = { title: 'Keelson environment', ...inputSchema(file) };
  return `${JSON.stringify(schema, standardOnly, 2)}\n`;
}
