import fc from 'fast-check';
import { stripVTControlCharacters } from 'node:util';
import { fieldDiff, lineDiff } from '../../../review/format/field-diff';
import { toJson } from '../../../review/format/json';
import { formatText } from '../../../review/format/text';
import { awkwardChange, change } from '../../support/changes';

const loss = change({
  risk: 'data-loss',
  action: 'remove',
  message: 'Its data is deleted.',
  advice: 'Take a backup.',
  consent: 'remove shop/orders',
});
const edit = change({
  object: 'Service shop/api',
  fields: [{ path: 'port', before: 1, after: 2 }],
});

describe('text', () => {
  test('opens with totals and the worst, and tells once what environments share', () => {
    expect(formatText([edit, { ...edit, environment: 'dev' }, loss]).split('\n')).toEqual([
      'Blocked by 1 change. 3 changes in 2 environments: 1 data-loss, 2 safe.',
      '',
      'Data loss',
      '  Cluster shop/orders in prod (blocks)',
      '    Its data is deleted.',
      '    Advice: Take a backup.',
      '    To consent, add to the environment file: acceptLoss: ["remove shop/orders"]',
      '',
      'Safe',
      '  Service shop/api in prod, dev: It changes.',
      '',
      'Fields',
      '  Service shop/api in prod, dev',
      '    @@ port @@',
      '    - 1',
      '    + 2',
    ]);
  });

  test('keeps an accepted loss visible, and apart from the same loss without consent', () => {
    const text = formatText([{ ...loss, environment: 'dev', accepted: true }, loss]);
    expect(text).toContain('Blocked by 1 change. 2 changes in 2 environments: 2 data-loss (1 acc');
    expect(text).toMatch(/in prod \(blocks\).*acceptLoss.*in dev \(accepted\)/s);
    expect(text.match(/acceptLoss/g)).toHaveLength(1);
  });

  test('blocks on the risks that it is given', () => {
    expect(formatText([loss], { failOn: [] })).toMatch(/^Nothing blocks/);
    expect(formatText([edit], { failOn: ['safe'] })).toMatch(/^Blocked by 1 change/);
  });

  test('shows no fields of what comes or goes, or of a CRD', () => {
    const crd = { ...edit, object: 'CustomResourceDefinition a.b' };
    const text = formatText([crd, { ...edit, action: 'add' }]);
    expect(text).toContain('CustomResourceDefinition a.b');
    expect(text).not.toContain('@@');
  });

  test('says when nothing changes', () => {
    expect(formatText([])).toBe('No changes.');
  });

  test("has no control or bidirectional character of a user's, and colour adds only colour", () => {
    const property = fc.property(fc.array(awkwardChange, { minLength: 1 }), (changes) => {
      const [plain, coloured] = [false, true].map((colour) => formatText(changes, { colour }));
      expect(plain!.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}\u2028]/u);
      expect(coloured).not.toBe(plain);
      expect(stripVTControlCharacters(coloured!)).toBe(plain);
      const margin = plain!.split('\n').filter((line) => /^\S/.test(line));
      expect(margin.slice(1).filter((line) => !/^[A-Z][a-z ]+$/.test(line))).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

describe('a field', () => {
  test('of many lines shows the changed ones with a little context', () => {
    const before = [...'abcdefghijk'].join('\n');
    expect(fieldDiff({ path: 'sql', before, after: before.replace('f', 'F') }).join('|')).toBe(
      '@@ sql @@|  ...|  c|  d|  e|- f|+ F|  g|  h|  i|  ...',
    );
  });

  test('shows a change of type alone', () => {
    expect(fieldDiff({ path: 'a', before: 1, after: '1' })).toEqual(['@@ a @@', '- 1', "+ '1'"]);
  });

  test('has a line diff from which both texts can be read back', () => {
    const lines = fc.array(fc.constantFrom(...'abcd'));
    const property = fc.property(lines, lines, (before, after) => {
      const without = (sign: string) =>
        lineDiff(before, after).flatMap((line) => (line.startsWith(sign) ? [] : line.slice(2)));
      expect([without('+'), without('-')]).toEqual([before, after]);
    });
    fc.assert(property, { seed: 2, numRuns: 200 });
  });
});

test('JSON has a version, totals, and every change whole with the worst first', () => {
  expect(toJson([edit, loss])).toEqual({
    version: 1,
    blocked: true,
    failOn: ['data-loss', 'refused'],
    totals: {
      'data-loss': 1,
      refused: 0,
      restore: 0,
      downtime: 0,
      disruption: 0,
      durability: 0,
      redundancy: 0,
      exposure: 0,
      restart: 0,
      warning: 0,
      'not-assessed': 0,
      safe: 1,
    },
    changes: [
      { ...loss, blocking: true },
      { ...edit, blocking: false },
    ],
  });
  expect(toJson([loss], { failOn: [] }).blocked).toBe(false);
});
