import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolders } from '../support/folders';
import { ROOT, run } from '../support/process';
import { repository } from '../support/repository';

const scratch = scratchFolders();

test.each(['.github', 'templates/github'])(
  'actionlint accepts the workflows in %s',
  async (from) => {
    // actionlint checks a local action only in the .github folder of a repository.
    const { top } = repository(scratch(), { 'README.md': '' });
    fs.cpSync(path.join(ROOT, from), path.join(top, '.github'), { recursive: true });
    expect(await run('actionlint', [], { cwd: top })).toMatchObject({ code: 0, output: '' });
  },
);
