import fc from 'fast-check';
import { render } from '../../../charts/environment/render';
import { sideOf } from '../../../charts/environment/side';
import { labels } from '../../../charts/fields/kubernetes';
import { serviceAnnotationsOf } from '../../../charts/plans/declared-replica';
import { isProtected } from '../../../charts/units/protection';
import { namespaceOf } from '../../../charts/worklist/names';
import { isMassRemoval } from '../../../charts/worklist/removal';
import { resolveWorklist } from '../../../charts/worklist/worklist';
import { formatProblem } from '../../../core/problem';
import { compare } from '../../../review/compare';
import { plain } from '../../support/plain-entries';
import { expectPair, pair, warningsOf } from '../../support/refusals';
import {
  entries,
  entry,
  id,
  lockAfter,
  printedConsent,
  refusal,
  rendered,
  withWorklist,
} from '../../support/worklists';

const warnings = (...given: Parameters<typeof rendered>) =>
  rendered(...given)
    .warnings.map(formatProblem)
    .filter((line) => /^(lists|worklist)/.test(line));
const only = (changes: object, settings: object = {}) =>
  rendered([entry(1, changes)], undefined, withWorklist(settings, PGRO)).replicas[0]!;
const PGRO = { replicaOperator: { mayDropSchemas: ['dbt'] } };
const from = (source: object) => withWorklist({ source }, PGRO);

test('an entry becomes a replica in the namespace that pgro would give it', () => {
  const replica = only({ name: 'Site A / Prod!', params: {}, later: [1] }, { timeoutMinutes: 5 });
  expect(replica).toMatchObject({
    key: 'site-a-prod-15de9039',
    name: 'canopy-replica',
    namespace: 'site-a-prod-15de9039',
    protect: true,
    persistentSchemas: ['dbt'],
    timeoutMinutes: 5,
    source: { archive: { store: 'main', serverName: id(3) }, backup: '20261224T030000' },
    reportAs: { replicaId: id(1), serverId: id(3), group: id(2), type: 'tamanu-postgres' },
  });
  expect(replica.waits).toBeUndefined();
  expect(replica.namespaceLabels).toEqual({
    'keelson.dev/worklist': 'prod',
    'keelson.dev/worklist-replica': id(1),
    'keelson.dev/worklist-server': id(3),
    'pgro.bes.au/declaration-id': id(1),
    'pgro.bes.au/group': id(2),
    'pgro.bes.au/server': id(3),
    'pgro.bes.au/type': 'tamanu-postgres',
    'pgro.bes.au/intent': 'analytics-dbt',
  });
});

describe('names', () => {
  test.each([
    ['Crème brûlée', 'cr-me-br-l-e', 'creme-brulee'],
    ['東京', 'replica', 'replica'],
    ['\u212Aİ 7', '7', 'ki-7'],
    [`${'a'.repeat(49)} b`, 'a'.repeat(49), 'a'.repeat(40)],
  ])('%s', (name, namespace, host) => {
    const replica = only({ name });
    expect(replica.namespace).toBe(`${namespace}-15de9039`);
    expect(serviceAnnotationsOf(replica)['tailscale.com/hostname']).toBe(
      `infra-replica-${host}-15de9039`,
    );
  });

  test('are valid, distinct and independent of the other entries, whatever the text', () => {
    const { environment } = render(withWorklist());
    const declared = (list: object[]) =>
      resolveWorklist(environment, { entries: list }, () => {})!.replicas;
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.string({ maxLength: 90, size: 'max' }),
      fc.constantFrom('Site A', 'site-a', 'Sité A', '東京', ''),
    );
    const some = fc.uniqueArray(fc.record({ server_id: fc.uuid(), name: text, type: text }), {
      selector: ({ server_id }) => server_id,
      minLength: 1,
    });
    const property = fc.property(some, (changes) => {
      const list = changes.map((fields) => entry(1, fields));
      const replicas = declared(list);
      for (const field of ['hostName', 'namespace', 'key'] as const) {
        expect(new Set(replicas.map((replica) => replica[field])).size).toBe(list.length);
      }
      for (const { hostName, namespace, namespaceLabels } of replicas) {
        expect(hostName).toMatch(/^[a-z0-9][-a-z0-9]{0,47}[a-z0-9]$/);
        expect(namespace).toMatch(/^[a-z0-9][-a-z0-9]{0,61}[a-z0-9]$/);
        expect(labels.safeParse(namespaceLabels).error).toBeUndefined();
      }
      expect(replicas).toContainEqual(declared(list.slice(-1))[0]);
      expect(declared([...list].reverse())).toEqual(replicas);
    });
    fc.assert(property, { seed: 7, numRuns: 100 });
  });

  test('a namespace is not shared with anything that would be deleted along with it', () => {
    const app = (namespace: string) =>
      withWorklist({}, { apps: { api: { namespace, image: 'example.org/api:1', port: 80 } } });
    expect(refusal(entries(1), undefined, app(namespaceOf(entry(1))))).toContain('to itself');
    expect(refusal(entries(1), undefined, app('web'))).toBe('');
  });
});

describe('sources', () => {
  test('placeholders are filled in, and an empty prefix leaves no empty folder', () => {
    const archive = { store: 'main', path: 'all/{prefix}/{type}', serverName: 's-{server_id}' };
    expect(only({}, { source: { archive, postgres: '17.10' } }).source).toMatchObject({
      archive: { path: 'all/tamanu-postgres', serverName: `s-${id(3)}` },
    });
    const kopia = { kopiaSecret: 'kopia-{group_id}', namespace: 'backups' };
    const replica = only({ snapshot_id: 'k1f0' }, { source: kopia });
    expect(replica.source).toMatchObject({ ...kopia, kopiaSecret: `kopia-${id(2)}` });
    expect(replica.waits).toBeUndefined();
  });

  test("a kopia filter picks each server's own snapshots", () => {
    const snapshotFilter = { tags: { server: '{server_id}' } };
    const file = from({ kopiaSecret: 'kopia', namespace: 'backups', snapshotFilter });
    const { units, replicas } = rendered(entries(1), undefined, file);
    const objects = units.flatMap((unit) => unit.objects);
    const { namespace, namespaceLabels } = replicas[0]!;
    expect(objects.find(({ kind }) => kind === 'PostgresPhysicalReplica')).toMatchObject({
      metadata: { name: 'canopy-replica', namespace },
      spec: { snapshotFilter: { tags: { server: id(3) } } },
    });
    const made = objects.find(({ metadata }) => metadata.name === namespace)!;
    expect(made.metadata.labels).toMatchObject(namespaceLabels!);
  });

  test('an entry cannot lead out of the folder', () => {
    const archive = { store: 'main', path: 'all/{prefix}', serverName: 'a' };
    const file = from({ archive, postgres: '17.10' });
    expect(warnings([entry(1, { prefix: '../b' })], undefined, file)).toEqual([
      expect.stringContaining('is skipped: its archive would be "all/../b/a"'),
    ]);
  });

  test('a server is one of our databases, in either case, or is skipped', () => {
    const file = from({ databases: { [id(10).toUpperCase()]: 'orders' } });
    const list = [entry(1, { server_id: id(10) }), entry(2)];
    expect(rendered(list, undefined, file).replicas.map(({ source }) => source)).toEqual([
      { database: 'orders', backup: '20261224T030000' },
    ]);
    expect(warnings(list, undefined, file)).toEqual([
      expect.stringContaining(`lacks its server ${id(3)}`),
    ]);
  });

  test('two servers with the same backups draw a warning', () => {
    const list = [entry(1), entry(1, { server_id: id(4) })];
    const file = from({ archive: { store: 'main', serverName: 'one' }, postgres: '17.10' });
    expect(warnings(list, undefined, file)).toEqual([expect.stringContaining('the same backups')]);
    expect(warnings(list)).toEqual([]);
  });

  test.each([null, undefined, 'k1f0'])('the snapshot %s names no Barman backup', (snapshot_id) => {
    const { waits, source } = only({ snapshot_id });
    expect(waits).toBeUndefined();
    expect(source).not.toHaveProperty('backup');
  });
});

test.each([
  [{ overdue_after_seconds: 60, freshness_seconds: 90 }, 60],
  [{ freshness_seconds: 90 }, 90],
  [{ overdue_after_seconds: null }, 3600],
])('%j is overdue after %d s', (fields, seconds) => {
  expect(only(fields, { overdueAfter: '1h' }).overdueAfter).toBe(seconds);
});

const inArchive = (archive: object) =>
  from({ archive: { store: 'main', serverName: 'a', ...archive }, postgres: '17.10' });

test.each([
  pair('worklist.file: is missing', (file) => withWorklist({ file }), undefined, 'a.json'),
  pair('worklist.source: is missing', from, undefined, { databases: {} }),
  pair(
    'worklist.secret: has no "url"',
    (url) => withWorklist({ url, secret: 'a' }),
    undefined,
    'https://example.org',
  ),
  pair(
    `worklist.source.databases.${id(3)}: "order" is not one of the databases; did you mean`,
    (name) => from({ databases: { [id(3)]: name } }),
    'order',
    'orders',
  ),
  pair('worklist.source.archive.store: "a" is not', inArchive, { store: 'a' }, {}),
  pair(
    'worklist.source.archive.path: "{name}" has an unknown placeholder',
    (path) => inArchive({ path }),
    '{name}',
    '{type}',
  ),
  pair(
    'worklist.source.archive.serverName: "a/{type}" is not allowed',
    (serverName) => inArchive({ serverName }),
    'a/{type}',
    'a-{type}',
  ),
])('%s', (...given) => expectPair(given));

test('without its files a worklist warns and gives nothing, and so does one that is not ours', () => {
  expect(warningsOf(withWorklist()).join()).toContain('worklist.file: was not read');
  const { environment } = render(withWorklist());
  const theirs = { ...environment, worklist: { ...environment.worklist!, owner: 'pgro' as const } };
  const report = jest.fn();
  expect(resolveWorklist(theirs, { entries: entries(1) }, report)).toBeUndefined();
  expect(report).not.toHaveBeenCalled();
});

test.each([
  [{ entries: [] }, 'lists/prod.json: holds a map, not a list'],
  [null, 'lists/prod.json: holds null, not a list'],
  [[entry(1), null], 'lists/prod.json[1]: null is not allowed'],
  [[entry(1, { server_id: 'a' })], 'lists/prod.json[0].server_id: "a" is not allowed; use a UUID'],
  [[entry(1, { intent: undefined })], 'lists/prod.json[0].intent: is missing'],
  [
    [entry(10), entry(10, { replica_id: id(10).toUpperCase(), name: 'other' })],
    'lists/prod.json[1]: has the replica_id and server_id of [0]',
  ],
])('unreadable list %# is one error, and is not taken for a removal', (list, message) => {
  expect(refusal(list, lockAfter(entries(1, 2))).split('\n  ')).toEqual([
    'prod.ts has 1 problem:',
    expect.stringContaining(message),
  ]);
});

describe('with a lock', () => {
  const lock = lockAfter(entries(1));
  const [before] = rendered(entries(1)).replicas;

  test('a renamed entry keeps its namespace and its address', () => {
    const renamed = [entry(1, { name: 'Other' })];
    expect(rendered(renamed, lock).replicas).toEqual([before]);
    expect(rendered(renamed, lockAfter(renamed, lock)).replicas).toEqual([before]);
    expect(rendered(renamed).replicas[0]!.namespace).toBe('other-15de9039');
  });

  test('an unknown intent is skipped, and its replica waits as it is', () => {
    const changes = { intent: 'constructor', snapshot_id: '20270101T000000' };
    const list = [entry(1, changes), entry(2, changes)];
    const { replicas, worklist } = rendered(list, lock);
    expect(replicas).toEqual([{ ...before, waits: expect.stringContaining('is not an intent') }]);
    expect(worklist!.lock).toEqual(lock);
    expect(warnings(list, lock)).toEqual([
      expect.stringContaining('its replica in site-1-15de9039 is left alone'),
      expect.stringContaining('"Site 2" is skipped: "constructor" is not an intent'),
    ]);
  });

  test('an intent that a replica has cannot be taken out of the environment', () => {
    const file = withWorklist({}, { intents: { mine: {} } });
    const list = [entry(1, { intent: 'mine' })];
    const mine = lockAfter(list, undefined, file);
    expect(refusal(list, mine)).toContain('site-1-15de9039 would be deleted');
    expect(refusal(list, mine, file)).toBe('');
  });

  test('a new intent that keeps fewer schemas draws a warning', () => {
    expect(warnings([entry(1, { intent: 'analytics-dev' })], lock)).toEqual([
      expect.stringContaining('does not keep the schemas "dbt"'),
    ]);
  });
});

describe('removals', () => {
  const all = plain(1, 2, 3);
  const lock = lockAfter(all);

  test.each([
    [0, 0, false],
    [1, 1, true],
    [1, 2, false],
    [2, 7, true],
    [2, 8, false],
  ])('%d of %d needs consent: %s', (leaving, before, mass) => {
    expect(isMassRemoval(leaving, before)).toBe(mass);
  });

  test('one entry leaves with a warning of what goes', () => {
    expect(warnings(plain(2, 3), lock)).toEqual([
      expect.stringContaining('deletes the namespace site-1-15de9039'),
    ]);
  });

  test.each([
    ['empty', []],
    ['much shorter', plain(3)],
    ['wholly different', plain(4, 5, 6)],
  ])('a list that is %s needs the printed line', (_, list) => {
    const message = refusal(list, lock);
    expect(message).toContain('would delete site-1-15de9039');
    const file = withWorklist(printedConsent(message));
    expect(rendered(list, lock, file).replicas).toHaveLength(list.length);
  });

  test('a consent covers no other removal, nor the same one a second time', () => {
    const file = withWorklist(printedConsent(refusal(plain(3), lock)));
    expect(refusal(plain(1), lock, file)).toContain('lacks 2 of the 3');
    expect(refusal([], lock, file)).toContain('lacks 3 of the 3');
    const back = lockAfter(all, lockAfter(plain(3), lock, file), file);
    expect(back.released).toEqual([]);
    expect(refusal(plain(3), back, file)).toContain('lacks 2 of the 3');
  });
});

describe('an entry with persistent schemas that leaves', () => {
  const [all, rest] = [entries(1, 2, 3, 4, 5), entries(2, 3, 4, 5)];
  const lock = lockAfter(all);
  const FIRST = 'site-1-15de9039';
  const consenting = withWorklist(
    {},
    JSON.parse(`{${warnings(rest, lock)[0]!.split('\n').at(-1)!.slice(0, -1)}}`),
  );
  const stays = (...given: Parameters<typeof rendered>) =>
    rendered(...given).replicas.some(({ namespace }) => namespace === FIRST);

  test('loses only its Service, for as long as no consent names it', () => {
    const withoutServices = (isGone: (namespace?: string) => boolean) =>
      rendered(all).units.map((unit) => ({
        ...unit,
        objects: unit.objects.filter(
          ({ kind, metadata }) => kind !== 'Service' || !isGone(metadata.namespace),
        ),
      }));
    const units = withoutServices((namespace) => namespace === FIRST);
    expect(rendered(rest, lock).units).toEqual(units);
    expect(rendered(rest, lockAfter(rest, lock)).units).toEqual(units);
    expect(rendered([], lock).units).toEqual(
      withoutServices((namespace = '') => namespace.startsWith('site-')),
    );
    expect(rendered(all, lockAfter(rest, lock)).units).toEqual(rendered(all).units);
    expect(warnings(rest, lock)).toEqual([expect.stringContaining('persistent schemas "dbt"')]);
  });

  test('is protected, unless the worklist says otherwise', () => {
    const protectedKinds = (file?: object) =>
      rendered(rest, lock, file as never)
        .units.flatMap(({ objects }) => objects)
        .filter((item) => (item.metadata.namespace ?? item.metadata.name) === FIRST)
        .filter(isProtected)
        .map(({ kind }) => kind);
    expect(protectedKinds()).toEqual(['Namespace', 'ServiceAccount']);
    expect(protectedKinds(withWorklist({ protect: false }))).toEqual([]);
    expect(stays(rest, lock, withWorklist({ protect: false }))).toBe(true);
  });

  test('goes with the printed line, which is the one that a review asks for', () => {
    const kept = lockAfter(rest, lock);
    const base = rendered(rest, kept, withWorklist({ protect: false }));
    const head = rendered(rest, kept, consenting);
    expect(head.replicas).toHaveLength(4);
    const risky = compare(sideOf(base), sideOf(head)).filter(({ risk }) => risk !== 'safe');
    expect(risky).toMatchObject([{ risk: 'data-loss', accepted: true }]);
    expect(stays(rest, head.worklist!.lock)).toBe(false);
  });

  test('stays if that line is left over from an earlier removal, until it is written anew', () => {
    const back = lockAfter(all, lockAfter(rest, lock, consenting), consenting);
    const again = lockAfter(rest, back, consenting);
    expect(stays(rest, again, consenting)).toBe(true);
    expect(warnings(rest, again, consenting)[0]).toContain('before its entry left');
    expect(stays(rest, lockAfter(rest, again), consenting)).toBe(false);
  });

  test('stays even after an intent that keeps no schemas, unless they were given up', () => {
    const changed = lockAfter([...plain(1), ...rest], lock);
    expect(stays(rest, changed)).toBe(true);
    const few = lockAfter(plain(1, 2), lockAfter(entries(1)));
    expect(stays(plain(2), few, withWorklist({ discardSchemas: ['dbt'] }))).toBe(false);
  });

  test('stays by a lock that does not list schemas', () => {
    const replicas = lock.replicas.map(({ schemas: _, ...known }) => known);
    expect(stays(rest, { ...lock, replicas })).toBe(true);
  });

  test('stays when a consent lets the rest of the list go', () => {
    const mixed = lockAfter([...entries(1), ...plain(2)]);
    const file = withWorklist(printedConsent(refusal([], mixed)));
    expect(rendered([], mixed, file).replicas).toMatchObject([{ namespace: FIRST }]);
  });
});
