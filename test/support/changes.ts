import fc from 'fast-check';
import { type Change, RISKS } from '../../review/change';

export const change = (more: Partial<Change> = {}): Change => ({
  risk: 'safe',
  environment: 'prod',
  object: 'Cluster shop/orders',
  action: 'change',
  message: 'It changes.',
  fields: [],
  ...more,
});

const TRICKS = [
  ...['`', '``', '```', '`'.repeat(300), '~~~', '\\', '|', '*', '_', '# ', '> ', '- ', '---'],
  ...['</details>', '<details>', '<!--', '<b>', '&lt;', '[a](b)', '![a](b)', '[a]: b', ':x:'],
  ...['@team', '#12', 'GH-12', 'a/b#1', 'deadbeef1', 'https://a.test', 'www.a.test', 'a@b.test'],
  ...['\n', '\n\n', '\r', '\t', ' ', '    ', '\x1b[2J', '\x9b', '\u202e', '\u2066', '\u2028'],
  ...['word', 'é', '🐘', '\ud83d', '"', "'", '(', ')', '.', ':', '$'],
];

const awkwardText = fc
  .array(fc.constantFrom(...TRICKS), { minLength: 1, maxLength: 8 })
  .map((parts) => parts.join(''));

const value = fc.oneof(awkwardText, fc.dictionary(awkwardText, awkwardText, { maxKeys: 2 }));

export const awkwardChange: fc.Arbitrary<Change> = fc.record({
  risk: fc.constantFrom(...RISKS),
  environment: awkwardText,
  object: awkwardText,
  action: fc.constant('change' as const),
  message: awkwardText,
  advice: fc.option(awkwardText, { nil: undefined }),
  consent: fc.option(awkwardText, { nil: undefined }),
  accepted: fc.boolean(),
  fields: fc.array(fc.record({ path: awkwardText, before: value, after: value }), { maxLength: 2 }),
});
