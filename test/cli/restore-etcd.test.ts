import { render } from '../../charts/environment/render';
import { connect, loadDatabases } from '../../cli/connect';
import { restore, type RestoreOptions } from '../../cli/restore';
import { BAD, colours, GOOD } from '../operations/etcd/support';
import { etcdJournal } from '../support/cluster/etcd/entry-points';
import { COORD, coordCluster } from '../support/cluster/etcd/fixtures';
import { refusalOf, sessionOn } from '../support/cluster/session';

jest.mock('../../cli/connect', () => ({ loadDatabases: jest.fn(), connect: jest.fn() }));

const DEFAULTS = { format: 'text', rehearse: true, yes: true, gitopsRepo: '.' } as const;
const keelson = (flags: Partial<RestoreOptions>) =>
  restore('prod', 'coord', { ...DEFAULTS, ...flags });

beforeEach(() => {
  const { input } = COORD;
  jest
    .mocked(loadDatabases)
    .mockResolvedValue({ input, rendering: render(input), file: 'prod.ts' });
  jest.mocked(connect).mockReset();
});
afterEach(() => jest.restoreAllMocks());

test.each<[Partial<RestoreOptions>, string]>([
  [{ lsn: '0/3000000' }, '--lsn is for PostgreSQL'],
  [{ to: 'latest', table: ['orders'] }, '--table is for PostgreSQL'],
  [{ backTo: 'undo' }, '--back-to is for PostgreSQL'],
  [{ to: 'latest', mode: 'switch' }, '--mode switch is for PostgreSQL'],
  [{ to: 'latest', rehearse: false }, '--no-rehearse is for PostgreSQL'],
  [{ to: 'yesterday' }, '--to: "yesterday"'],
  [{ id: 'undo' }, '--id needs a target'],
])('%j is refused before the cluster is asked', async (flags, message) => {
  expect(await refusalOf(keelson(flags))).toContain(message);
  expect(connect).not.toHaveBeenCalled();
});

test('--backup restores that snapshot once, and prints its entry', async () => {
  const { k8s, good } = await coordCluster();
  jest.mocked(connect).mockResolvedValue(sessionOn(k8s) as any);
  const output = jest.spyOn(console, 'log').mockImplementation(() => {});
  jest.spyOn(console, 'error').mockImplementation(() => {});
  expect(colours(k8s)).toEqual(BAD);

  await keelson({ backup: good, id: 'undo' });
  expect(colours(k8s)).toEqual(GOOD);
  expect(output.mock.calls.join('\n')).toContain(
    `append to etcd.coord.restores:\n  { id: 'undo', to: { snapshot: '${good}' } },`,
  );

  await keelson({ backup: good, id: 'undo' });
  expect(output.mock.calls.join('\n')).toContain('No restore of coord is due. "undo" has run');
  expect(etcdJournal(k8s).restores).toHaveLength(1);
});
