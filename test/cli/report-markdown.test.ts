import { asMarkdown } from '../../cli/evidence/markdown';
import {
  CORRUPT,
  drill,
  EVENTFUL,
  evidenceWith,
  namedEverywhere,
  NO_CHECKSUMS,
} from '../support/evidence';

const { Parser } = jest.requireActual('commonmark');

function shapeOf(markdown: string): string[] {
  const walker = new Parser().parse(markdown).walker();
  const shape: string[] = [];
  for (let step; (step = walker.next());) {
    const { type, literal, destination } = step.node;
    if (type !== 'text' && type !== 'code') shape.push(`${type} ${literal} ${destination?.[0]}`);
  }
  return shape;
}

const cellsPerLine = (markdown: string) =>
  markdown
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .map((line) => line.replace(/\\./g, '').split('|').length);

test('it shows failures with their follow-up, holes, periods without a drill, restores and undos', () => {
  const markdown = asMarkdown(evidenceWith(EVENTFUL));
  for (const text of [
    '| [orders](#database-orders) | ✕ **Hole in the WAL**<br>✓ **Last drill passed** | 2026-03-01 06:00 | 2 failed<br>82 passed | 2, up to 7 d |',
    '`public.invoices_pkey` in orders is corrupt | 2026-02-10 06:00<br>with another backup |',
    'is 1 d 12 h, as in the alert ReplicaOverdue for replica orders-drill.',
    '| 2026-01-14 06:00 | 2026-01-21 06:00 | 7 d |',
    'lacks WAL `000000010000002E000000A4`',
    '16 min 35 s<br>objective 15 min<br>✕ **Missed**',
    'Undo, finished',
    'Restore, finished',
  ])
    expect(markdown).toContain(text);
  expect(markdown).not.toMatch(/complian/i);
});

test('an incomplete drill never reads as passed', () => {
  const markdown = asMarkdown(
    evidenceWith({ records: [drill(2, CORRUPT), drill(1, NO_CHECKSUMS)] }),
  );
  expect(markdown).toContain('**Not possible** page checksums');
  expect(markdown).toContain('**None has passed since**');
  expect(markdown).not.toMatch(/Last drill passed|\d passed|:\d\d<br>✓|proved/);
});

test('a store that was not read never reads as one without drills', () => {
  const unread = [{ part: 'records', why: 'Could not read the records.' }] as const;
  const markdown = asMarkdown(evidenceWith({ unread, holdings: undefined }));
  expect(markdown).toContain('**Could not be read**');
  expect(markdown).not.toMatch(/\bnone (in|\|)|No drill on|No period was/i);
});

test.each([
  '<img src=x onerror=alert(1)>',
  '[a](https://example.org) ![b](c) **d**',
  'a|b \\| c \\\\| `d|e`',
  'a\n\n# b\n- c',
  '``` `a',
  '1. a',
  '#',
])('%j stays text', (text) => {
  const [plain, awkward] = ['a', text].map((name) => asMarkdown(namedEverywhere(name)));
  expect(shapeOf(awkward!)).toEqual(shapeOf(plain!));
  expect(cellsPerLine(awkward!)).toEqual(cellsPerLine(plain!));
});
