import { spawnSync } from 'node:child_process';
import type { Benchmark } from '../figure';

function lacks(): string | undefined {
  if (process.env.KEELSON_E2E_KUBECONFIG) return undefined;
  return 'it needs a cluster; start the lab, and run this through test/lab/run.sh';
}

function lacksPgBackRest(): string | undefined {
  if (process.env.KEELSON_E2E_LAB && spawnSync('pgbackrest', ['version']).status === 0)
    return undefined;
  return 'it needs the lab and pgBackRest; run test/lab/install-pgbackrest.sh';
}

// Loaded late, since the helpers that they share with the end-to-end tests demand a cluster.
export const LAB_BENCHMARKS: readonly Benchmark[] = [
  { name: 'idle-up', lacks, run: async () => (await import('./idle-up.js')).idleUp() },
  { name: 'tiny', lacks, run: async () => (await import('./sizes.js')).tinyDatabase() },
  {
    name: 'large',
    lacks: () => lacks() ?? lacksPgBackRest(),
    run: async () => (await import('./sizes.js')).largeDatabase(),
  },
  { name: 'latest', lacks, run: async () => (await import('./switch-latest.js')).switchToLatest() },
  { name: 'undo', lacks, run: async () => (await import('./undo.js')).scanAndUndo() },
  { name: 'drill', lacks, run: async () => (await import('./drill.js')).physicalChecks() },
  { name: 'refresh', lacks, run: async () => (await import('./replica-refresh.js')).refresh() },
];
