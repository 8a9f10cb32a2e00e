// test/operations/postgres/restore/journal.test.ts resumes a frozen journal. It holds only some fields.
import { environment } from '../../charts/schema/environment';
import { ETCD_PROTOCOL } from '../../operations/etcd/protocol';
import { parseJournal } from '../../operations/journal/journal';
import { ROLLOUT } from '../../operations/postgres/rollout/protocol';
import { rolloutsIn } from '../../operations/postgres/rollout/record';
import { parseStored } from '../../project/files/stored-file';
import { expectPinned, keysOf } from './pins';

jest.mock('../../project/files/stored-file');

function fieldsReadBy(read: () => unknown): string[] {
  read();
  const [, format] = jest.mocked(parseStored).mock.lastCall!;
  return keysOf(format, { withTypes: true });
}

test("the environment's keys, and the values that they list, are pinned", () => {
  expectPinned('environment', keysOf(environment), "Users' environment files set it");
});

test("the journal's fields, and the steps of etcd and of rollouts, are pinned", () => {
  const metadata = { name: 'orders', namespace: 'shop' };
  const journal = () => parseJournal({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
  const rollouts = () => rolloutsIn({ rollouts: {} } as any, metadata as any);
  const current = [
    ...fieldsReadBy(journal),
    ...fieldsReadBy(rollouts).map((field) => `rollouts.${field}`),
    ...ETCD_PROTOCOL.steps.map(({ name }) => `etcd step ${name}`),
    ...ROLLOUT.steps.map(({ name }) => `rollout step ${name}`),
  ];
  const why = 'Journals in clusters hold it, and a restore must survive an upgrade in its middle';
  expectPinned('journal', current, why);
});
