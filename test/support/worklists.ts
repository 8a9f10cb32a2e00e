import { renderWithWorklist } from '../../charts/environment/worklist-rendering';
import type { WorklistLock } from '../../charts/worklist/entry';
import { EnvironmentError } from '../../core/problem';
import { environment } from './refusals';

export const id = (number: number) =>
  number
    .toString(16)
    .repeat(32)
    .slice(0, 32)
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** As canopy sends it. */
export const entry = (number: number, changes: object = {}) => ({
  replica_id: id(number),
  group_id: id(2),
  server_id: id(3),
  type: 'tamanu-postgres',
  intent: 'analytics-dbt',
  name: `Site ${number}`,
  storage: 's3',
  bucket: 'backups',
  prefix: '',
  region: 'ap-southeast-2',
  snapshot_id: '20261224T030000',
  snapshot_at: '2026-12-24T03:00:00Z',
  ...changes,
});

export const entries = (...numbers: number[]) => numbers.map((number) => entry(number));

export const withWorklist = (settings: object = {}, others: object = {}) =>
  environment({
    worklist: {
      file: 'lists/prod.json',
      source: { archive: { store: 'main', serverName: '{server_id}' }, postgres: '17.10' },
      ...settings,
    },
    ...others,
  });

export const rendered = (list: unknown, lock?: WorklistLock, file = withWorklist()) =>
  renderWithWorklist(file, 'prod.ts', { entries: list, lock });

export const lockAfter = (...given: Parameters<typeof rendered>) =>
  rendered(...given).worklist!.lock;

export function refusal(...given: Parameters<typeof rendered>): string {
  try {
    rendered(...given);
    return '';
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    return error.message;
  }
}

/** The setting in the line that a refusal printed, as a user would paste it. */
export const printedConsent = (message: string): object =>
  JSON.parse(`{${/^ +("allowRemovals".*),$/m.exec(message)![1]}}`);
