import * as fs from 'node:fs';
import * as path from 'node:path';
import { ROOT } from '../support/process';
import { DOCS, headingsOf, linksOf, PAGES, textOf } from './manual';

/** As GitHub makes them. */
const anchorOf = (heading: string): string =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-');

function resolves(page: string, link: string): boolean {
  const [file, anchor] = link.split('#');
  const target = file ? path.join(path.dirname(page), file) : page;
  if (!fs.existsSync(path.join(ROOT, target))) return false;
  return anchor === undefined || headingsOf(target).map(anchorOf).includes(anchor);
}

test.each(PAGES)('the relative links of %s resolve', (page) => {
  const relative = linksOf(page).filter((link) => !/^https?:/.test(link));
  expect(relative.filter((link) => !resolves(page, link))).toEqual([]);
});

test.each(['docs/nothing.md', 'docs/restore.md#nothing', '#nothing'])('%s would not', (link) => {
  expect(resolves('README.md', link)).toBe(false);
});

test('the pages link to no file that the package lacks', () => {
  const links = DOCS.flatMap(linksOf);
  expect(links.filter((link) => /^\.\.\/(?!README\.md)/.test(link))).toEqual([]);
});

test("the README's table lists every page", () => {
  const table = /^\| Page .*?\n\n/ms.exec(textOf('README.md'))![0];
  expect(DOCS.filter((page) => !table.includes(`](${page})`))).toEqual([]);
});
