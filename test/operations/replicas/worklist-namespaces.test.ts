import { render } from '../../../charts/environment/render';
import type { WorklistRendering } from '../../../charts/environment/worklist-rendering';
import { ApiError } from '../../../operations/kubernetes/api';
import {
  checkWorklist,
  deleteLeftNamespaces,
} from '../../../operations/replicas/worklist-namespaces';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { plain } from '../../support/plain-entries';
import { environment } from '../../support/refusals';
import {
  entries,
  entry,
  printedConsent,
  refusal,
  rendered,
  withWorklist,
} from '../../support/worklists';

const ALL = rendered(plain(1, 2, 3));
const LOCK = ALL.worklist!.lock;
const NAMES = ALL.replicas.map(({ namespace }) => namespace);
const FIRST = 'site-1-15de9039';

function applied() {
  const { api, session } = new FakeCluster();
  const apply = () =>
    ALL.replicas.forEach(({ namespace: name, namespaceLabels: labels }) =>
      api.create({ kind: 'Namespace', metadata: { name, labels } }),
    );
  apply();
  return {
    api,
    session,
    apply,
    names: () => api.list('Namespace').map(({ metadata }) => metadata.name),
    change: (metadata: object) => api.patch(api.get('Namespace', FIRST), { metadata }),
    pendingChanges: (rendering: WorklistRendering) => checkWorklist(session, rendering),
    tearDown: (rendering: WorklistRendering) => deleteLeftNamespaces(session, rendering),
  };
}

test('the namespace of an entry that left is announced, then deleted', async () => {
  const { names, pendingChanges, tearDown } = applied();
  expect(await pendingChanges(ALL)).toEqual({ notices: [], leaving: [] });
  const rendering = rendered(entries(2, 3));
  expect((await pendingChanges(rendering)).notices).toEqual([expect.stringContaining(FIRST)]);
  expect(names()).toEqual(NAMES);
  expect(await tearDown(rendering)).toEqual([FIRST]);
  expect(names()).toEqual(NAMES.slice(1));
  expect(await tearDown(rendering)).toEqual([]);
});

test.each([
  ['unlabelled', { labels: { 'keelson.dev/worklist': null } }],
  ['without an identity', { labels: { 'keelson.dev/worklist-server': null } }],
  ["another environment's", { labels: { 'keelson.dev/worklist': 'staging' } }],
  ["pgro's", { labels: { 'pgro.bes.au/managed-by': 'pgro-canopy' } }],
  ['protected', { annotations: { 'keelson.dev/protected': 'true' } }],
])('a namespace that is %s stays', async (_, metadata) => {
  const { names, change, tearDown } = applied();
  change(metadata);
  expect(await tearDown(rendered(entries(2, 3)))).toEqual([]);
  expect(names()).toEqual(NAMES);
});

test.each([
  [{ kind: 'PostgresPhysicalReplica', spec: { persistentSchemas: ['dbt'] } }, {}],
  [{ kind: 'ServiceAccount' }, { 'keelson.dev/persistent-schemas': '["dbt"]' }],
])(
  'without the lock, %j keeps its namespace until a consent names it',
  async (object, annotations) => {
    const { api, names, pendingChanges, tearDown } = applied();
    api.create({
      ...object,
      metadata: { name: 'canopy-replica', namespace: FIRST, annotations },
    });
    const rendering = rendered(entries(2, 3));
    const loss = `${FIRST} would be deleted with the persistent schemas "dbt"`;
    await expect(pendingChanges(rendering)).rejects.toThrow(loss);
    await expect(tearDown(rendering)).rejects.toThrow(loss);
    expect(names()).toEqual(NAMES);
    const file = withWorklist({}, { acceptLoss: [`remove replica ${FIRST}/canopy-replica`] });
    expect(await tearDown(rendered(entries(2, 3), undefined, file))).toEqual([FIRST]);
  },
);

test('a namespace stays that the environment now uses for something else', async () => {
  const file = withWorklist({}, { namespaces: { [FIRST]: {} } });
  expect(await applied().tearDown(rendered(entries(2, 3), LOCK, file))).toEqual([]);
});

test('and one that changed after it was read', async () => {
  const { session, names, change, tearDown } = applied();
  const { delete: remove } = session.api;
  session.api.delete = (...given) => {
    change({ labels: { 'keelson.dev/worklist': null } });
    return remove(...given);
  };
  await expect(tearDown(rendered(entries(2, 3)))).rejects.toThrow('Precondition failed');
  expect(names()).toEqual(NAMES);
});

test.each([
  [{ name: 'Other' }, 'its renamed entry would get other-15de9039'],
  [{ intent: 'unheard-of' }, 'its entry is only skipped'],
])('%j is refused without the lock, and harmless with it', async (changes, message) => {
  const { names, pendingChanges, tearDown } = applied();
  const list = [entry(1, changes), ...entries(2, 3)];
  await expect(pendingChanges(rendered(list))).rejects.toThrow(message);
  await expect(tearDown(rendered(list))).rejects.toThrow(message);
  expect(await tearDown(rendered(list, LOCK))).toEqual([]);
  expect(names()).toEqual(NAMES);
});

test.each([
  [{ 'pgro.bes.au/managed-by': 'pgro-canopy' }, 'a worklist has one owner'],
  [{ 'keelson.dev/worklist': 'staging' }, 'the environment "staging"'],
])('an entry does not take over a namespace with %j', async (labels, message) => {
  const { change, pendingChanges } = applied();
  change({ labels });
  await expect(pendingChanges(ALL)).rejects.toThrow(message);
});

test('a mass removal that no lock saw needs a consent, which serves once', async () => {
  const { apply, names, tearDown } = applied();
  const refused = await tearDown(rendered([])).catch((error) => error);
  expect(names()).toEqual(NAMES);
  const consenting = rendered([], undefined, withWorklist(printedConsent(refused.message)));
  expect(await tearDown(consenting)).toEqual(NAMES);
  apply();
  await expect(tearDown(consenting)).rejects.toThrow('3 of its 3 namespaces would be deleted');
});

test('one that was consented to in the file needs no second consent', async () => {
  const consenting = rendered([], LOCK, withWorklist(printedConsent(refusal([], LOCK))));
  expect(await applied().tearDown(consenting)).toEqual(NAMES);
  expect(await applied().tearDown(rendered([], consenting.worklist!.lock))).toEqual(NAMES);
});

const unread = render(withWorklist());
const worklist = { ...unread.environment.worklist!, owner: 'pgro' as const };

test.each([
  ['gone from the file', render(environment()), 'put "worklist" back'],
  ["pgro's", { ...unread, environment: { ...unread.environment, worklist } }, 'allowRemovals'],
  ['not read', unread, 'without its files'],
])('a worklist that is %s deletes nothing, and stops an apply', async (_, rendering, message) => {
  const { names, pendingChanges, tearDown } = applied();
  expect(await tearDown(rendering)).toEqual([]);
  expect(names()).toEqual(NAMES);
  await expect(pendingChanges(rendering)).rejects.toThrow(message);
  expect((await checkWorklist(new FakeCluster().session, rendering)).leaving).toEqual([]);
});

test('only a worklist needs the right to list namespaces', async () => {
  const { session, pendingChanges } = applied();
  session.api.list = () => Promise.reject(new ApiError(403, 'forbidden'));
  expect((await pendingChanges(render(environment()))).leaving).toEqual([]);
  await expect(pendingChanges(ALL)).rejects.toThrow('forbidden');
});
