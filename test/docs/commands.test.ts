import { Command, type CommanderError } from 'commander';
import { main } from '../../cli/main';
import { blocksIn, inlineCodeOf, PAGES, textOf } from './manual';

/** The real parser, with nothing behind its commands. */
let parser: Command;

beforeAll(async () => {
  const parse = jest.spyOn(Command.prototype, 'parseAsync').mockResolvedValue(new Command());
  await main(['node', 'keelson', 'synth']);
  parser = parse.mock.contexts[0] as Command;
  parse.mockRestore();
  const silent = { writeOut() {}, writeErr() {} };
  for (const command of [parser, ...parser.commands])
    command.exitOverride().configureOutput(silent);
  for (const command of parser.commands) command.action(() => {});
});

/** The arguments of each `keelson` in a piece of shell. */
function callsIn(shell: string): string[][] {
  const calls = shell
    .replaceAll('\\\n', ' ')
    .matchAll(/(?:^|\bnpx (?:--package \S+ )?|[|;&$] )keelson +(.+)/gm);
  return [...calls].map(([, rest]) => {
    const words = rest!.match(/(?:'[^']*'|"[^"]*"|\S)+/g)!;
    const end = words.findIndex((word) => /^[#|;&>]/.test(word));
    return words
      .slice(0, end < 0 ? undefined : end)
      .map((word) => word.replace(/^["']|["']$/g, ''));
  });
}

/** Prose may name a command, and its flags, without their arguments. */
function refusal(words: string[], { inProse = false } = {}): string | undefined {
  try {
    parser.parse(words, { from: 'user' });
    return undefined;
  } catch (error) {
    const { code, exitCode, message } = error as CommanderError;
    const onlyNamed = inProse && (words[1] ?? '-').startsWith('-');
    if (exitCode === 0 || (onlyNamed && /missingArgument$/i.test(code))) return undefined;
    return `keelson ${words.join(' ')}: ${message}`;
  }
}

const shellOf = (page: string): string =>
  blocksIn('sh', 'console')
    .filter((block) => block.page === page)
    // In a transcript, the lines without a prompt are output.
    .map(({ language, text }) => (language === 'sh' ? text : text.replace(/^(?!\$ ).*/gm, '')))
    .join('');

test.each(PAGES)('the commands of %s parse', (page) => {
  const inProse = inlineCodeOf(page).flatMap(callsIn);
  const refusals = [
    ...callsIn(shellOf(page)).map((words) => refusal(words)),
    ...inProse.map((words) => refusal(words, { inProse: true })),
  ];
  expect(refusals.filter(Boolean)).toEqual([]);
});

test.each([
  ['npx keelson restor prod orders', 'unknown command'],
  ['npx --package keelson.tgz keelson restore prod', 'missing required argument'],
  ['npx keelson restore prod orders \\\n  --untill now', 'unknown option'],
  ['true | keelson diff main --format yaml # a comment', 'is invalid'],
  ['$ keelson status prod orders', 'too many arguments'],
])('%j would not', (shell, message) => {
  expect(callsIn(shell).map((words) => refusal(words))).toEqual([expect.stringContaining(message)]);
});

test('the runbook starts with the command, and each flag that it names exists', () => {
  const page = 'docs/restore.md';
  expect(textOf(page)).toMatch(/^# .*\n\n```sh\nnpx keelson transactions .*\nnpx keelson undo /);
  const known = parser.commands
    .filter((command) => ['restore', 'backups'].includes(command.name()))
    .flatMap(({ options }) => options.map(({ long }) => long));
  const flags = inlineCodeOf(page)
    .filter((code) => code.startsWith('--'))
    .flatMap((code) => code.match(/--[\w-]+/g)!);
  expect(flags).toContain('--abort');
  expect(flags.filter((flag) => !known.includes(flag))).toEqual([]);
});

test('every command is in the manual', () => {
  const shown = PAGES.flatMap((page) => [shellOf(page), ...inlineCodeOf(page)].flatMap(callsIn));
  const names = parser.commands.map((command) => command.name());
  expect(names.filter((name) => !shown.some(([first]) => first === name))).toEqual([]);
});

test('every npm script that is named exists', () => {
  const { scripts } = JSON.parse(textOf('package.json'));
  const named = PAGES.flatMap((page) => [shellOf(page), ...inlineCodeOf(page)])
    .flatMap((code) => [...code.matchAll(/\bnpm (?:run ([\w:-]+)|(start|test)\b)/g)])
    .map(([, script, builtIn]) => script ?? builtIn!);
  expect(named).toEqual(expect.arrayContaining(['start', 'test', 'demo']));
  expect(named.filter((name) => !(name in scripts))).toEqual([]);
});
