import { program } from '../../cli/main';
import { repeatable } from '../../cli/usage/parts';

/** What the real parser hands to a command, or its complaint. */
function parse(...words: string[]): Record<string, unknown> | string {
  const keelson = program();
  const command = keelson.commands.find((item) => item.name() === words[0])!;
  command.exitOverride().configureOutput({ writeErr() {} });
  command.action(() => {});
  const needed = command.registeredArguments.filter(({ required }) => required).map(() => 'x');
  try {
    keelson.parse([...words, ...needed], { from: 'user' });
    return command.opts();
  } catch (error) {
    return (error as Error).message;
  }
}

const VALUE_FLAGS = program().commands.flatMap((command) =>
  command.options
    .filter(({ required, optional }) => required || optional)
    .map((option) => [command.name(), option.long!, option] as const),
);

test.each(VALUE_FLAGS)('%s %s, given twice, drops neither value', (name, flag, option) => {
  const [first = '1', second = '2'] = option.argChoices ?? [];
  const parsed = parse(name, flag, first, flag, second);
  const collected = expect.objectContaining({ [option.attributeName()]: [first, second] });
  const refused = expect.stringContaining(`${flag} takes one value, and already has '${first}'`);
  expect(parsed).toEqual(option.parseArg === repeatable ? collected : refused);
});

test('--table is collected', () => {
  expect(parse('restore', '--table', 'a', '--table', 'b')).toMatchObject({ table: ['a', 'b'] });
});

test('a default can be replaced, the same value can be repeated, and choices still hold', () => {
  expect(parse('status', '--format', 'json', '--format=json')).toEqual({ format: 'json' });
  expect(parse('status', '--format', 'yaml')).toContain('Allowed choices are text, json');
});
