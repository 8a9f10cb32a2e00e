// The README and docs/, as a Markdown reader sees them.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ROOT } from '../support/process';

const { Parser } = jest.requireActual('commonmark');

export const DOCS = fs
  .readdirSync(path.join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

export const PAGES = ['README.md', 'CONTRIBUTING.md', ...DOCS];

export const textOf = (page: string): string => fs.readFileSync(path.join(ROOT, page), 'utf8');

function nodesBelow(root: any, ...types: string[]): any[] {
  const found = [];
  const walker = root.walker();
  for (let step = walker.next(); step; step = walker.next()) {
    if (step.entering && types.includes(step.node.type)) found.push(step.node);
  }
  return found;
}

const trees = new Map<string, unknown>();

function nodesOf(page: string, ...types: string[]): any[] {
  if (!trees.has(page)) trees.set(page, new Parser().parse(textOf(page)));
  return nodesBelow(trees.get(page), ...types);
}

export interface Block {
  readonly page: string;
  /** Such as `docs/etcd.md:15`. */
  readonly where: string;
  readonly language: string;
  readonly text: string;
}

export const BLOCKS: Block[] = PAGES.flatMap((page) =>
  nodesOf(page, 'code_block').map(({ sourcepos, info, literal }) => ({
    page,
    where: `${page}:${sourcepos[0][0]}`,
    language: info ?? '',
    text: literal,
  })),
);

export const blocksIn = (...languages: string[]): Block[] =>
  BLOCKS.filter(({ language }) => languages.includes(language));

export const inlineCodeOf = (page: string): string[] =>
  nodesOf(page, 'code').map(({ literal }) => literal);

export const linksOf = (page: string): string[] =>
  nodesOf(page, 'link', 'image').map(({ destination }) => destination);

export const headingsOf = (page: string): string[] =>
  nodesOf(page, 'heading').map((heading) =>
    nodesBelow(heading, 'text', 'code')
      .map(({ literal }) => literal)
      .join(''),
  );
