// Only the Cluster in service may act on the outside world. These keep any other copy from it.
import type { Labels } from '../../core/manifest';

/** At 0 no subscription runs. A copy's would take its source's slot, and the rows meant for it. */
export const NO_SUBSCRIPTIONS = 'max_logical_replication_workers';

const NO_TIMESCALE_JOBS = 'timescaledb.max_background_workers';

/** Those that a running server cannot take back. */
export const NEED_RESTART = [NO_SUBSCRIPTIONS, NO_TIMESCALE_JOBS];

/** For each library that runs jobs by itself, the parameters that stop them. */
const NO_JOBS = new Map<string, Labels>([
  ['pg_cron', { 'cron.launch_active_jobs': 'off' }],
  ['pg_net', { 'pg_net.batch_size': '0' }],
  ['timescaledb', { [NO_TIMESCALE_JOBS]: '0' }],
]);

export function quietParameters(preloadLibraries: readonly string[] = []): Labels {
  const noJobs = preloadLibraries.flatMap((library) => Object.entries(NO_JOBS.get(library) ?? {}));
  return { [NO_SUBSCRIPTIONS]: '0', ...Object.fromEntries(noJobs) };
}

/** No parameter stops their workers, which follow subscriptions of their own kind. */
const NEVER_QUIET = /(^|\/)(pglogical|spock)(\.so)?$/;

export function neverQuiet(preloadLibraries: readonly string[] = []): string[] {
  return preloadLibraries.filter((library) => NEVER_QUIET.test(library));
}

/** What a copy that never takes its source's place may load. */
export function quietLibraries(preloadLibraries: readonly string[] = []): string[] {
  return preloadLibraries.filter((library) => !NEVER_QUIET.test(library));
}
