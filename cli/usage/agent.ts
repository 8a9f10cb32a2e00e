import type { Command } from 'commander';
import { examplesHelp, lazy } from './parts';

/** Hidden, since only our own pods and CronJobs run it. */
export function addAgent(keelson: Command): void {
  keelson
    .command('agent', { hidden: true })
    .description('do a task inside the cluster, as the pods that Keelson makes do')
    .addHelpText('after', examplesHelp(['agent snapshot "$(cat job.json)"']))
    .argument('<task>', 'store, snapshot, drill, sync or grow')
    .argument('<json>', 'the job, as in the arguments of such a pod')
    .action(lazy(async () => (await import('../agent.js')).agent));
}
