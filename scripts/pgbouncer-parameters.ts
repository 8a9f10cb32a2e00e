// Writes upstream/generated/pgbouncer.ts from the lab's PgBouncer, or from KEELSON_PGBOUNCER.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { format, resolveConfig } from 'prettier';
import { catalogue } from './pgbouncer/catalogue';

const filepath = path.join(__dirname, '..', 'upstream', 'generated', 'pgbouncer.ts');

void catalogue().then(async ({ version, parameters }) => {
  const text = `// Written by scripts/pgbouncer-parameters.ts from ${version}. Do not edit.

    export interface PgBouncerParameter {
      readonly type: 'integer' | 'seconds' | 'choice' | 'text';
      readonly default: string;
      readonly values?: readonly string[];
      readonly needsRestart?: true;
    }

    /** Those that CloudNativePG lets a Pooler set. */
    export const PGBOUNCER_PARAMETERS: Readonly<Record<string, PgBouncerParameter>> =
      ${JSON.stringify(parameters)};`;
  fs.writeFileSync(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
});
