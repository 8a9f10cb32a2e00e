import type { Benchmark } from '../figure';

function lacks(): string | undefined {
  if (process.env.KEELSON_E2E_KUBECONFIG) return undefined;
  return 'it needs a cluster; start the lab, and run this through test/lab/run.sh';
}

// Loaded late, since the helpers that they share with the end-to-end tests demand a cluster.
export const LAB_BENCHMARKS: readonly Benchmark[] = [
  { name: 'idle-up', lacks, run: async () => (await import('./idle-up.js')).idleUp() },
  { name: 'switch', lacks, run: async () => (await import('./switch-restore.js')).switchRestore() },
  { name: 'latest', lacks, run: async () => (await import('./switch-latest.js')).switchToLatest() },
  { name: 'undo', lacks, run: async () => (await import('./undo.js')).scanAndUndo() },
  { name: 'drill', lacks, run: async () => (await import('./drill.js')).physicalChecks() },
  { name: 'refresh', lacks, run: async () => (await import('./replica-refresh.js')).refresh() },
];
