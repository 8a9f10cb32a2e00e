import { AUTHENTICATION } from './authentication';
import { CASE_NAMES, testKind } from './kind';
import { OTHERS } from './others';
import { PARAMETERS } from './parameters';

const KINDS = { ...PARAMETERS, ...AUTHENTICATION, ...OTHERS };

test('every recorded case has its kind', () => {
  expect(Object.keys(KINDS).sort()).toEqual(CASE_NAMES.toSorted());
});

describe.each(Object.entries(KINDS))('%s', testKind);
