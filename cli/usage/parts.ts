import { type Command, Option } from 'commander';

export const ENV = 'a name under stacks/, or the path of an environment file';

export function command(
  parent: Command,
  name: string,
  job: string,
  ...examples: string[]
): Command {
  const text = examples.map((example) => `  keelson ${name} ${example}`).join('\n');
  return parent.command(name).description(job).addHelpText('after', `\nExamples:\n${text}`);
}

export function onDatabase(
  parent: Command,
  name: string,
  job: string,
  ...examples: string[]
): Command {
  return command(parent, name, job, ...examples)
    .argument('<env>', ENV)
    .argument('<name>', name === 'psql' ? 'a database' : 'a database or an etcd cluster');
}

export function formatOption(...more: string[]): Option {
  return new Option('--format <format>', 'how to print the result')
    .choices(['text', ...more, 'json'])
    .default('text');
}

export function repeatable(value: string, others: string[] = []): string[] {
  return [...others, value];
}
