import { program } from '../../cli/main';

/** The real parser, with nothing behind its commands. */
function parser() {
  const keelson = program();
  const run = { keelson, printed: '', reached: [] as string[] };
  const write = (text) => void (run.printed += text);
  for (const command of [keelson, ...keelson.commands]) {
    command.exitOverride().configureOutput({ writeOut: write, writeErr: write });
  }
  for (const command of keelson.commands)
    command.action(() => void run.reached.push(command.name()));
  return run;
}

function examplesOf(...command: string[]): string[][] {
  const run = parser();
  expect(() => run.keelson.parse([...command, '--help'], { from: 'user' })).toThrow('outputHelp');
  const [, lines = ''] = /^Examples:\n((?: {2}keelson .*\n)+)/m.exec(run.printed) ?? [];
  return lines
    .split('\n')
    .filter(Boolean)
    .map((line) => line.match(/'[^']*'|"[^"]*"|\S+/g)!.slice(1));
}

function commandRunBy(words: string[]): string | undefined {
  const run = parser();
  run.keelson.parse(words, { from: 'user' });
  return run.reached[0];
}

test.each(program().commands.map((command) => command.name()))(
  'the help of %s has examples that run it',
  (name) => {
    expect([...new Set(examplesOf(name).map(commandRunBy))]).toEqual([name]);
  },
);

test('the help of keelson itself has examples that run a command', () => {
  const reached = examplesOf().map(commandRunBy);
  expect(reached).toContain('restore');
  expect(reached).not.toContain(undefined);
});

test('an example with a flag that does not exist would be refused', () => {
  expect(() => commandRunBy(['synth', '--output', 'x'])).toThrow('unknown option');
});
