import * as fs from 'node:fs';
import * as path from 'node:path';
import { environment } from '../../charts/schema/environment';
import { inputSchema } from '../../scripts/settings/json-schema';
import { settingsPage } from '../../scripts/settings/page';
import { ROOT } from '../support/process';

const page = settingsPage(environment);

function keysIn(value: any): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return [...Object.keys(value.properties ?? {}), ...Object.values(value).flatMap(keysIn)];
}

test('docs/settings.md is current; "npm run docs" writes it', () => {
  expect(fs.readFileSync(path.join(ROOT, 'docs/settings.md'), 'utf8')).toBe(page);
});

test('every key of the schema has a row', () => {
  const shown = [...page.matchAll(/^\| `(?:[^`]*\.)?([^`.]+)` \|/gm)].map(([, key]) => key);
  expect(shown.sort()).toEqual(keysIn(inputSchema(environment)).sort());
});

test('every link leads to exactly one heading', () => {
  const anchors = [...page.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
  const links = [...page.matchAll(/\]\(#(.*?)\)/g)].map(([, anchor]) => anchor);
  expect(new Set(anchors).size).toBe(anchors.length);
  expect(anchors).toEqual(expect.arrayContaining(links));
});
