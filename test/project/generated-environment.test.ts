import * as fs from 'node:fs';
import * as path from 'node:path';
import { saveGenerated } from '../../project/files/generated-environment';
import { loadEnvironment } from '../../project/files/load-environment';
import { contentsOf, scratchFolders } from '../support/folders';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();

test('the commands find it by its name, and a later run brings it up to date', async () => {
  const root = scratch();
  expect(saveGenerated(root, 'prod', 'main', { ...SMALL, acceptLoss: ['x'] })).toEqual([]);
  saveGenerated(root, 'prod', 'main', SMALL);
  expect((await loadEnvironment('prod', root)).input).toEqual(SMALL);
});

test.each(['stacks/prod.json', 'stacks/prod.ts'])(
  "the user's own %s is refused, and kept",
  (file) => {
    const root = scratch({ [file]: '{}' });
    expect(() => saveGenerated(root, 'prod', 'main', SMALL)).toThrow(
      `${file} has the name of the Environment`,
    );
    expect(contentsOf(root)).toEqual({ [file]: '{}' });
  },
);

test('a function is refused, since the commands would see the setting as left out', () => {
  const etcdStrategies = { s: { s3: { key: () => 'folder' } } };
  expect(() => saveGenerated(scratch(), 'prod', 'main', { ...SMALL, etcdStrategies })).toThrow(
    'the setting "key" is a function',
  );
});

test('a file that cannot be written is only a warning', () => {
  const root = scratch();
  fs.symlinkSync(path.join(root, 'gone', 'stacks'), path.join(root, 'stacks'));
  expect(saveGenerated(root, 'prod', 'main', SMALL)).toEqual([
    expect.stringContaining('cannot be written'),
  ]);
});

test("another stack's file is refused, and kept", () => {
  const root = scratch();
  saveGenerated(root, 'shop', 'prod', SMALL);
  const before = contentsOf(root);
  expect(() => saveGenerated(root, 'shop', 'dev', SMALL)).toThrow(
    'the stack prod has an Environment "shop" too',
  );
  expect(contentsOf(root)).toEqual(before);
});
