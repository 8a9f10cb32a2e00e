import fc from 'fast-check';
import type { Change } from '../../../review/change';
import { formatMarkdown } from '../../../review/format/markdown';
import { awkwardChange, change } from '../../support/changes';

// The reference parser, which cdk8s-cli brings. It has no types.
const { Parser } = jest.requireActual('commonmark');

function nodesOf(markdown: string): { type: string; literal: string }[] {
  const walker = new Parser().parse(markdown).walker();
  const nodes = [];
  for (let step; (step = walker.next());) if (step.entering) nodes.push(step.node);
  return nodes;
}

const shapeOf = (markdown: string) =>
  nodesOf(markdown)
    .filter(({ type }) => type !== 'text' && type !== 'code')
    .map(({ type, literal }) => (type === 'html_block' ? literal : type));

const many = (count: number, more: Partial<Change>) =>
  Array.from({ length: count }, (_, at) => change({ object: `${more.risk} ${at}`, ...more }));

const fields = [{ path: 'sql', after: 'x'.repeat(500) }];

test('warnings stand in the open, and the rest is folded below', () => {
  const markdown = formatMarkdown([
    change({ object: 'Service shop/api', fields: [{ path: 'port', before: 1, after: 2 }] }),
    change({ risk: 'data-loss', message: 'Run `a b` on shop/orders.', consent: 'remove orders' }),
  ]);
  expect(markdown.split('\n').filter(Boolean)).toEqual([
    '## Keelson: blocked by 1 change',
    '2 changes in 1 environment: 1 data-loss, 1 safe.',
    '### Data loss',
    '- `Cluster shop/orders` in `prod` **(blocks)**: Run `a b` on `shop/orders`.',
    '  - To consent, add to the environment file: `acceptLoss: ["remove orders"]`',
    ...['<details>', '<summary>Safe changes</summary>'],
    '- `Service shop/api` in `prod`: It changes.',
    ...['</details>', '<details>', '<summary>Fields</summary>'],
    '#### `Service shop/api` in `prod`',
    ...['```diff', '@@ port @@', '- 1', '+ 2', '```', '</details>'],
  ]);
});

test('it says when nothing changes', () => {
  expect(formatMarkdown([])).toContain('No changes.');
});

test("a user's text changes no structure, and mentions, refers or links to nothing", () => {
  const property = fc.property(awkwardChange, (awkward) => {
    const tame = change({
      risk: awkward.risk,
      accepted: awkward.accepted,
      advice: awkward.advice && 'a',
      consent: awkward.consent && 'a',
      fields: awkward.fields.map(() => ({ path: 'a', after: 1 })),
    });
    const markdown = formatMarkdown([awkward]);
    expect(shapeOf(markdown)).toEqual(shapeOf(formatMarkdown([tame])));
    // GitHub looks for these in whatever the parser leaves as text.
    const text = nodesOf(markdown).map(({ type, literal }) => (type === 'text' ? literal : ' '));
    expect(text.join('')).not.toMatch(/[@#|<$~`]|\bGH-\d|\bdeadbeef1\b|:\/\/|www\.|:x:/);
    expect(markdown).not.toMatch(/\p{Bidi_Control}|`{80}/u);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

describe('a report that is too long', () => {
  const warnings = many(5, { risk: 'data-loss', message: 'Gone for good.' });

  test('first loses the diffs of whole objects, though not small ones behind a large one', () => {
    const huge = change({ object: 'Huge', fields: [{ path: 'a', after: 'y'.repeat(70_000) }] });
    const markdown = formatMarkdown([huge, ...many(3, { risk: 'safe', fields }), ...warnings]);
    expect(markdown).toContain('Left out to fit a comment: the fields of 1 object.');
    expect(markdown).toContain('- `Huge`');
    expect(markdown).not.toContain('yyy');
    expect(markdown.match(/x{500}/g)).toHaveLength(3);
  });

  test('then loses safe changes, and keeps each warning whole', () => {
    const markdown = formatMarkdown([...many(3000, { risk: 'safe', fields }), ...warnings]);
    expect(markdown).toMatch(/the fields of 3000 objects, \d+ safe changes\./);
    expect(markdown.match(/Gone for good/g)).toHaveLength(5);
  });

  test('gives up explanations before the name of any warning', () => {
    const markdown = formatMarkdown(many(1000, { risk: 'restart', message: 'word '.repeat(40) }));
    expect(markdown.match(/^- `restart/gm)).toHaveLength(1000);
    expect(markdown).toMatch(/the explanation of \d+ warnings\./);
  });

  test('counts the warnings that it cannot name, and names the blocking ones first', () => {
    const accepted = many(5000, { risk: 'data-loss', accepted: true });
    const markdown = formatMarkdown([...accepted, ...many(2, { risk: 'refused' })]);
    const unnamed = Number(/the name of (\d+) warnings/.exec(markdown)![1]);
    expect(markdown.match(/^- /gm)).toHaveLength(5002 - unnamed);
    expect(markdown.match(/^- `refused/gm)).toHaveLength(2);
    expect(markdown).toContain('5000 data-loss (5000 accepted), 2 refused');
    expect(markdown.length).toBeGreaterThan(63_000);
    expect(markdown.length).toBeLessThanOrEqual(65_536);
  });

  test('fits any limit, closes its folds, and accounts for every warning', () => {
    const changes = fc.array(awkwardChange, { minLength: 1, maxLength: 30, size: 'max' });
    const property = fc.property(changes, fc.integer({ min: 1000, max: 20_000 }), (all, limit) => {
      const distinct = all.map((one, at) => ({ ...one, object: `${at}${one.object}` }));
      const markdown = formatMarkdown(distinct, { limit });
      expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(limit);
      const folds = shapeOf(markdown).filter((part) => part.startsWith('<'));
      expect(folds.join('')).toMatch(/^(<details>\n<summary>[\w ]+<\/summary><\/details>)*$/);
      const [open] = markdown.split('\n<details>\n');
      const unnamed = Number(/the name of (\d+)/.exec(open!)?.[1] ?? 0);
      expect((open!.match(/^- /gm)?.length ?? 0) + unnamed).toBe(
        all.filter(({ risk }) => risk !== 'safe').length,
      );
    });
    fc.assert(property, { seed: 4, numRuns: 100 });
  });

  test('refuses a limit that cannot hold the totals', () => {
    expect(() => formatMarkdown(warnings, { limit: 999 })).toThrow('give 1000 or more');
  });
});
