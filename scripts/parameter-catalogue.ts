// Writes upstream/generated/parameters.ts. Each argument is the bin/ folder of one major.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { GENERATED } from './crds/schemas';
import { describeServer } from './parameters/describe-server';

const servers = process.argv
  .slice(2)
  .map(describeServer)
  .sort((one, other) => one.major - other.major);
if (servers.length === 0) throw new Error('give the bin/ folder of each major of PostgreSQL');

const majorsOf = new Map<string, number[]>();
for (const { major, rows } of servers) {
  for (const row of rows) majorsOf.set(row, [...(majorsOf.get(row) ?? []), major]);
}
const table = [...majorsOf].map(([row, majors]) => row.replace('|', `|${majors.join(',')}|`));
const zones = [...new Set(servers.flatMap((server) => server.zones))].sort().join(' ');

fs.writeFileSync(
  path.join(GENERATED, 'parameters.ts'),
  `// Written by \`npm run parameters\` from the pg_settings of real servers. Do not edit.
// PostgreSQL ${servers.map(({ version }) => version).join(', ')}.

export const MAJORS = [${servers.map(({ major }) => major).join(', ')}];

/** name|majors|context|type|unit|least|most|default|listed values|spelling:meaning of others */
export const PARAMETER_TABLE = \`
${table.sort().join('\n')}
\`;

export const TIME_ZONES = \`
${zones.replace(/(.{1,99})(?: |$)/g, '$1\n')}\`;
`,
);
