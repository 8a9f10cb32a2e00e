import type { Command } from 'commander';
import { program } from '../../cli/main';
import { expectPinned } from './pins';

function spellings(command: Command): string[] {
  const name = command.name();
  return [
    name,
    ...command.registeredArguments.map(
      (argument, at) =>
        `${name} argument ${at + 1}: ${argument.required ? 'required' : 'optional'}` +
        (argument.variadic ? ', many' : ''),
    ),
    ...command.options.flatMap(({ long, required, argChoices = [] }) => [
      `${name} ${long}${required ? ' <value>' : ''}`,
      ...argChoices.map((choice) => `${name} ${long} ${choice}`),
    ]),
  ];
}

test('the commands, their arguments and their flags are pinned', () => {
  const why = "Users' scripts, runbooks and CronJobs call it";
  expectPinned('commands', program().commands.flatMap(spellings), why);
});
