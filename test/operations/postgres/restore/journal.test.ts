import * as fs from 'node:fs';
import * as path from 'node:path';
import { releaseMergedHolds } from '../../../../operations/journal/suspend-gitops';
import { PROTOCOLS } from '../../../../operations/postgres/restore/protocols';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { killAt } from '../../../support/cluster/faults';
import { command, journalOf } from '../../../support/cluster/postgres/entry-points';
import { PLAIN, promised, shop } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import { IN_PLACE_LATEST, lastRecord, purges, restore } from './support';

// As the first release writes it. Never edit it: a restore must survive an upgrade in its middle.
const FROZEN = fs.readFileSync(path.join(__dirname, 'journal-v1.json'), 'utf8');

/** A cluster that is about to be purged, under the frozen journal with that cluster's identities. */
async function withFrozenJournal(edit?: (journal: any) => unknown): Promise<FakeCluster> {
  const k8s = await shop('flux');
  await killAt(k8s, 'step purge', restore(IN_PLACE_LATEST));
  const journal = JSON.parse(FROZEN);
  const fill = (frozen: any, live: any): void => {
    for (const key in frozen) {
      if (typeof frozen[key] === 'object') fill(frozen[key], live[key]);
      else frozen[key] = live[key];
    }
  };
  const { old, point, seal, replayTo, lastSegment } = lastRecord(k8s);
  const [record] = journal.restores;
  fill([record.old, record.point, record.seal], [old, point, seal]);
  Object.assign(record, { replayTo, lastSegment });
  edit?.(journal);
  const data = { 'journal.json': JSON.stringify(journal) };
  k8s.api.patch(k8s.api.get('ConfigMap', 'orders-restores', 'shop'), { data });
  return k8s;
}

test.each([
  ['the command', command(PLAIN)],
  ['Pulumi', restore(IN_PLACE_LATEST)],
])('a version 1 journal is resumed by %s, and its hold released', async (_entryPoint, resume) => {
  const k8s = await withFrozenJournal();
  expect(lastRecord(k8s).startedAt).toBe(JSON.parse(FROZEN).restores[0].startedAt);
  await resume(sessionOn(k8s));
  expect(k8s.pg.rows()).toEqual(promised(k8s));
  expect(purges(k8s)).toHaveLength(1);
  await releaseMergedHolds(sessionOn(k8s), PLAIN.plan, async () => true);
  expect(k8s.gitops.isHeld()).toBe(false);
});

test.each([
  [
    'switch',
    'provide preflight seal gate hold fence-dead recover verify check-standby pause fence drain promote verify-promoted serve prove hibernate rearm',
  ],
  [
    'in-place',
    'provide preflight seal gate hold fence-dead rehearse pause tidy fence drain regate retain purge recover verify serve prove rearm',
  ],
  ['copy', 'provide preflight seal gate recover verify serve prove rearm'],
  ['back', 'provide preflight hold wake fence serve prove hibernate rearm'],
  ['table', 'provide preflight seal gate load tidy'],
] as const)(
  'every step that a version 1 journal can name for %s exists, in order',
  (mode, steps) => {
    const frozen = steps.split(' ');
    expect(PROTOCOLS[mode].map(({ name }) => name).filter((name) => frozen.includes(name))).toEqual(
      frozen,
    );
  },
);

test('fields that a later release has added are kept', async () => {
  const k8s = await withFrozenJournal(
    (journal) => (journal.later = journal.restores[0].later = 'kept'),
  );
  await run(k8s, command(PLAIN));
  expect(journalOf(k8s)).toMatchObject({ later: 'kept', restores: [{ later: 'kept' }] });
});

test.each([
  ['another version', (journal: any) => (journal.version = 2)],
  ['a missing field', (journal: any) => delete journal.restores[0].state],
  ['an unknown step', (journal: any) => (journal.restores[0].step = 'teleport')],
])('a journal with %s is refused, and never taken for an empty one', async (_name, edit) => {
  const k8s = await withFrozenJournal(edit);
  expect(await refusalOf(run(k8s, restore(IN_PLACE_LATEST)))).toContain('newer Keelson');
  expect(purges(k8s)).toEqual([]);
});
