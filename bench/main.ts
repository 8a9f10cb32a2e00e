import { Argument, Command } from 'commander';
import { ANSWER_IS_NO, type Format, progress, report } from '../cli/output';
import { formatOption } from '../cli/usage/parts';
import { LAB_BENCHMARKS } from './lab';
import { LOCAL_BENCHMARKS } from './local';
import { describeMachine } from './machine';
import { formatResults, runBenchmarks } from './results';

const BENCHMARKS = [...LOCAL_BENCHMARKS, ...LAB_BENCHMARKS];

async function bench(names: string[], { format }: { format: Format }): Promise<void> {
  const chosen = BENCHMARKS.filter(({ name }) => names.length === 0 || names.includes(name));
  const machine = describeMachine();
  const results = await runBenchmarks(chosen, progress);
  report(format, { version: 1, machine, ...results }, [
    ...Object.entries(machine).map(([part, value]) => `${part}: ${value}`),
    '',
    ...formatResults(results),
  ]);
  if (results.failed.length > 0) process.exitCode = 1;
  else if (results.figures.some(({ met }) => !met)) process.exitCode = ANSWER_IS_NO;
}

void new Command('npm run bench --')
  .description('measure each piece of work beside its peer, and print the ratios')
  .addArgument(
    new Argument('[name...]', 'default: all').choices(BENCHMARKS.map(({ name }) => name)),
  )
  .addOption(formatOption())
  .addHelpText('after', '\nExit codes: 0 no target missed, 1 a benchmark failed, 2 one missed.')
  .action(bench)
  .parseAsync();
