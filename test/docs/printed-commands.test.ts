// A message that advises a command gives it the arguments that it needs.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { program } from '../../cli/main';

const ROOT = path.join(__dirname, '../..');
const FOLDERS = 'core upstream health constructs charts project operations review cli stacks'.split(
  ' ',
);

test('no message says to run a command without its environment', () => {
  const needing = program()
    .commands.filter(({ registeredArguments: [first] }) => first?.required)
    .map((command) => command.name());
  const bare = new RegExp(`"keelson (${needing.join('|')})(( --[a-z-]+)*"| ENV)`);
  const found = FOLDERS.flatMap((folder) =>
    fs
      .readdirSync(path.join(ROOT, folder), { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.ts') && !file.startsWith('usage'))
      .flatMap((file) => fs.readFileSync(path.join(ROOT, folder, file), 'utf8').split('\n'))
      .filter((line) => bare.test(line)),
  );
  expect(found).toEqual([]);
});
