import { type Command, Option } from 'commander';

export const ENV = 'a name under stacks/, or the path of an environment file';

export function examplesHelp(calls: readonly string[]): string {
  return ['', 'Examples:', ...calls.map((call) => `  keelson ${call}`)].join('\n');
}

export function command(
  parent: Command,
  name: string,
  job: string,
  ...examples: string[]
): Command {
  const help = examplesHelp(examples.map((example) => `${name} ${example}`.trimEnd()));
  return parent.command(name).description(job).addHelpText('after', help);
}

export function onDatabase(
  parent: Command,
  name: string,
  job: string,
  ...examples: string[]
): Command {
  return command(parent, name, job, ...examples)
    .argument('<env>', ENV)
    .argument('<name>', 'a database or an etcd cluster');
}

export function formatOption(...more: string[]): Option {
  return new Option('--format <format>', 'how to print the result')
    .choices(['text', ...more, 'json'])
    .default('text');
}

export function repeatable(value: string, others: string[] = []): string[] {
  return [...others, value];
}
