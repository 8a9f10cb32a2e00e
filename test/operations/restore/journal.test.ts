import * as fs from 'node:fs';
import * as path from 'node:path';
import { releaseMergedHolds } from '../../../operations/gitops/hold';
import { PROTOCOLS } from '../../../operations/restore/protocols';
import { command, journalOf } from '../../support/cluster/postgres/entry-points';
import { isHeld } from '../../support/cluster/gitops';
import { killAt } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import { PLAIN, promised, refusalOf, run, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import { IN_PLACE_LATEST, lastRecord, purges, restore } from './support';

// As the first release writes it. Never edit it: a restore must survive an upgrade in its middle.
const FROZEN = fs.readFileSync(path.join(__dirname, 'journal-v1.json'), 'utf8');

/** A world that is about to be purged, under the frozen journal with that world's identities. */
async function frozenWorld(edit?: (journal: any) => unknown): Promise<World> {
  const world = await shop('flux');
  await killAt(world, 'step purge', restore(IN_PLACE_LATEST));
  const journal = JSON.parse(FROZEN);
  const fill = (frozen: any, live: any): void => {
    for (const key in frozen) {
      if (typeof frozen[key] === 'object') fill(frozen[key], live[key]);
      else frozen[key] = live[key];
    }
  };
  const { old, point, seal, replayTo, lastSegment } = lastRecord(world);
  const [record] = journal.restores;
  fill([record.old, record.point, record.seal], [old, point, seal]);
  Object.assign(record, { replayTo, lastSegment });
  edit?.(journal);
  const data = { 'journal.json': JSON.stringify(journal) };
  world.api.patch(world.api.get('ConfigMap', 'orders-restores', 'shop'), { data });
  return world;
}

test.each([
  ['the command', command(PLAIN)],
  ['Pulumi', restore(IN_PLACE_LATEST)],
])('a version 1 journal is resumed by %s, and its hold released', async (_door, resume) => {
  const world = await frozenWorld();
  expect(lastRecord(world).startedAt).toBe(JSON.parse(FROZEN).restores[0].startedAt);
  await resume(sessionOn(world));
  expect(world.rows()).toEqual(promised(world));
  expect(purges(world)).toHaveLength(1);
  await releaseMergedHolds(sessionOn(world), PLAIN.plan, async () => true);
  expect(isHeld(world)).toBe(false);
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
  const world = await frozenWorld(
    (journal) => (journal.later = journal.restores[0].later = 'kept'),
  );
  await run(world, command(PLAIN));
  expect(journalOf(world)).toMatchObject({ later: 'kept', restores: [{ later: 'kept' }] });
});

test.each([
  ['another version', (journal: any) => (journal.version = 2)],
  ['a missing field', (journal: any) => delete journal.restores[0].state],
  ['an unknown step', (journal: any) => (journal.restores[0].step = 'teleport')],
])('a journal with %s is refused, and never taken for an empty one', async (_name, edit) => {
  const world = await frozenWorld(edit);
  expect(await refusalOf(run(world, restore(IN_PLACE_LATEST)))).toContain('newer Keelson');
  expect(purges(world)).toEqual([]);
});
