import { type Command, InvalidArgumentError, Option } from 'commander';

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

export const onEnvironment: typeof command = (...args) => command(...args).argument('<env>', ENV);

export const onDatabase: typeof command = (...args) =>
  onEnvironment(...args).argument('<name>', 'a database or an etcd cluster');

/** An action whose code is loaded only when it runs, which keeps `--help` quick. */
export function lazy<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => void | Promise<void>>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())(...args);
}

export function option(flags: string, job: string, ...excludes: string[]): Option {
  return new Option(flags, job).conflicts(excludes);
}

export function formatOption(...more: string[]): Option {
  return new Option('--format <format>', 'how to print the result')
    .choices(['text', ...more, 'json'])
    .default('text');
}

export const upTo =
  (most: number) =>
  (given: string): number => {
    if (/^[1-9]\d*$/.test(given) && Number(given) <= most) return Number(given);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };

const WEEK_MINUTES = 10_080;

export function timeoutOption(what: string): Option {
  const job = `how long ${what} may take (default: as long as it makes progress)`;
  return new Option('--timeout <minutes>', job).argParser(upTo(WEEK_MINUTES));
}

export function repeatable(value: string, others: string[] = []): string[] {
  return [...others, value];
}

/** Commander would keep the last value of a flag that is not `repeatable`, and drop the others. */
export function refuseRepeats(parent: Command): void {
  parent.commands.forEach(refuseRepeats);
  for (const option of parent.options) {
    if (!option.required && !option.optional) continue;
    if (option.parseArg === repeatable) continue;
    const parse = option.parseArg?.bind(option) ?? ((value: string): string => value);
    option.argParser((value: string, earlier: string) => {
      if (parent.getOptionValueSource(option.attributeName()) !== 'cli' || value === earlier)
        return parse(value, earlier);
      throw new InvalidArgumentError(
        `${option.long} takes one value, and already has '${earlier}'. Give it once.`,
      );
    });
  }
}
