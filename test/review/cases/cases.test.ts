import { AUTHENTICATION } from './authentication';
import { changesOf, told } from './kind';
import { OTHERS } from './others';
import { PARAMETERS } from './parameters';
import recorded from './review.json';

const KINDS = { ...PARAMETERS, ...AUTHENTICATION, ...OTHERS };

test('every recorded case has its kind', () => {
  expect(Object.keys(KINDS).sort()).toEqual(recorded.cases.map(({ name }) => name).sort());
});

describe.each(Object.entries(KINDS))('%s', (name, { says, before, after, alike, valid }) => {
  const found: any = recorded.cases.find((one) => one.name === name);
  const members = [
    { ...found, before: before ?? found.before, after: after ?? found.after },
    ...alike,
  ];
  const titled = (edits: any[]) => edits.map((edit) => [JSON.stringify(edit.after), edit]);

  test('has another member and a valid neighbour', () => {
    expect(Math.min(alike.length, valid.length)).toBeGreaterThan(0);
  });

  test.each(titled(members))('is caught: %s', (_title, member) => {
    const expected = member.expect ?? found.expect;
    const text = told(member, expected);
    expect(text).toMatch(new RegExp(`^${expected}: `));
    expect(text).toMatch(member.says ?? says);
    expect(text).toMatch(new RegExp(member.mentions ?? '', 'i'));
  });

  test.each(titled(valid))('is accepted: %s', (_title, edit) => {
    expect(changesOf(edit).filter(({ risk }) => risk !== 'safe' && risk !== 'restart')).toEqual([]);
  });
});
