import { compare } from '../../../review/compare';
import { editOf, SETTINGS } from './edits';
import { CAN_BE_SAFE, CAN_CHANGE_NOTHING } from './expected';

const unedited: string[] = [];
const found = { safe: new Set<string>(), nothing: new Set<string>() };

beforeAll(() => {
  for (const setting of SETTINGS) {
    const edit = editOf(setting);
    if (typeof edit === 'string') {
      unedited.push(`${setting.path}: ${edit}`);
      continue;
    }
    for (const [worst] of [compare(edit[0], edit[1]), compare(edit[1], edit[0])]) {
      if (!worst) found.nothing.add(setting.path);
      else if (worst.risk === 'safe') found.safe.add(setting.path);
    }
  }
});

test('every key of the schema is edited; for a new one, samples.ts may need a value', () => {
  expect(SETTINGS.map(({ path }) => path)).toContain('databases.<name>.backup.wal.compression');
  expect(unedited).toEqual([]);
});

test('only the listed settings have an edit that is called safe', () => {
  expect([...found.safe].sort()).toEqual(CAN_BE_SAFE.toSorted());
});

test('only the listed settings have an edit that the report does not show', () => {
  expect([...found.nothing].sort()).toEqual(CAN_CHANGE_NOTHING.toSorted());
});
