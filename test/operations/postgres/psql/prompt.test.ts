// What `keelson psql` runs in the pod. What PostgreSQL makes of it is in the upstream tests.
import { attach } from '../../../../operations/kubernetes/exec';
import { openPrompt, type PromptOptions } from '../../../../operations/postgres/psql/prompt';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { command, restoring } from '../../../support/cluster/postgres/entry-points';
import { PLAIN, shop } from '../../../support/cluster/postgres/fixtures';
import { run, sessionOn } from '../../../support/cluster/session';
import { scratchFolders } from '../../../support/folders';
import { SWITCH } from '../restore/support';

jest.mock('../../../../operations/kubernetes/exec', () => ({ attach: jest.fn() }));

const scratch = scratchFolders();

async function prompt(k8s: FakeCluster, options: Partial<PromptOptions>) {
  const calls: { pod: string; words: readonly string[]; input?: string }[] = [];
  jest.mocked(attach).mockImplementation(async (_connection, pod, _container, words, streams) => {
    calls.push({ pod: pod.name, words, input: (streams.input as any)?.read().toString() });
    return true;
  });
  await openPrompt(sessionOn(k8s) as any, PLAIN.plan, { psqlArguments: [], ...options }, {} as any);
  return calls;
}

test("the prompt on a paused restore's Cluster is read-only, and the one in service is not", async () => {
  const k8s = await shop();
  await run(k8s, command(restoring({ ...SWITCH, pause: true })));
  const settingsOn = async (cluster?: string) =>
    (await prompt(k8s, { cluster })).map(({ pod, words }) => [
      pod,
      words.find((word) => word.startsWith('PGOPTIONS=')),
    ]);
  expect(await settingsOn()).toEqual([['orders-1', 'PGOPTIONS=-c role=app']]);
  expect(await settingsOn('orders-undo')).toEqual([
    [
      'orders-undo-1',
      'PGOPTIONS=-c role=pg_read_all_data -c default_transaction_read_only=on -c row_security=off',
    ],
  ]);
});

test('a file of this machine reaches the pod before psql reads it there', async () => {
  const sql = 'CREATE TABLE notes ();';
  const file = `${scratch({ 'schema.sql': sql })}/schema.sql`;
  const calls = await prompt(await shop(), { psqlArguments: ['-f', file] });
  expect(calls.map(({ pod, input }) => [pod, input])).toEqual([
    ['orders-1', sql],
    ['orders-1', undefined],
  ]);
  const folder = calls[0]!.words.find((word) => word.startsWith('/controller/'));
  expect(calls[1]!.words.slice(-3)).toEqual([folder, 'psql', '--file=schema.sql']);
});
