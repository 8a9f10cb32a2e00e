import { entries, refusal, rendered, withWorklist } from '../../support/worklists';
import { all, names, one, unit } from './support';

const namesOfUnits = (source: object) =>
  rendered([], undefined, { ...withWorklist({ source }), databases: {} }).units.map(
    ({ name }) => name,
  );

test('each entry gets its labelled namespace, its replica and a copy of the keys', () => {
  const rendering = rendered(entries(1, 4));
  expect(rendering.sync.replicas).toHaveLength(2);
  expect(names(all(rendering, 'Namespace'))).toContain('keelson-sync');
  for (const { key, namespace, namespaceLabels } of rendering.replicas) {
    expect(one(rendering, 'Namespace', namespace).metadata.labels).toEqual(namespaceLabels);
    expect(unit(rendering, `replica-${key}`)?.secrets).toContainEqual(
      expect.objectContaining({
        namespace,
        recipe: expect.objectContaining({
          from: { namespace: 'keelson-sync', name: 'reader', insteadOf: 'keys' },
        }),
      }),
    );
  }
});

test('a list that is empty for now keeps the operator that its source needs, and no other', () => {
  const archive = { archive: { store: 'main', serverName: '{server_id}' }, postgres: 17 };
  expect(namesOfUnits(archive)).toEqual(expect.arrayContaining(['cloudnative-pg', 'barman-cloud']));
  expect(namesOfUnits({ kopiaSecret: 'kopia', namespace: 'keys' })).not.toContain('cloudnative-pg');
});

test('a fault in the settings that all entries share is said once', () => {
  const file = withWorklist({ parameters: { work_mem: '64Mi' } });
  expect(refusal(entries(1, 4, 5), undefined, file)).toMatch(
    /1 problem:\n +worklist\.parameters\.work_mem:/,
  );
});
