import { addSync } from '../../../charts/replicas/sync';
import { UnitBuilder } from '../../../charts/units/unit-builder';
import { allows } from './policy-evaluator';
import { all, names, one, renderWith, secret, unit } from './support';

const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
const SETTINGS = {
  replicas: { drill },
  commandImage: 'example.org/keelson:1',
  canopy: { url: 'https://canopy.example.org/api/', secret: 'device', report: true },
  sync: { schedule: '*/5 * * * *', webhooks: { chat: { url: 'https://chat.example.org/$(A)' } } },
};

describe('the CronJob', () => {
  const rendering = renderWith({}, SETTINGS);
  const { spec } = one(rendering, 'CronJob', 'keelson-sync');
  const pod = spec.jobTemplate.spec.template.spec;

  test('is told the replicas and where to report, in text that the kubelet leaves alone', () => {
    const [agent, task, job] = pod.containers[0].args;
    expect([agent, task]).toEqual(['agent', 'sync']);
    expect(JSON.parse(job)).toEqual({
      version: 1,
      maxInFlight: 2,
      replicas: [{ name: 'drill', namespace: 'drills' }],
      reportTo: {
        canopy: {
          url: 'https://canopy.example.org/api/restore-verification',
          secret: { name: 'device', namespace: 'keelson-sync' },
        },
        'webhook-chat': { url: 'https://chat.example.org/$$(A)' },
      },
    });
    expect(secret(rendering, 'device')?.recipe).toMatchObject({ kind: 'external', keys: [] });
  });

  test('runs one at a time, with no sidecar to keep it from ending, and outlasts a restore', () => {
    expect(spec.concurrencyPolicy).toBe('Forbid');
    expect(pod.containers).toHaveLength(1);
    const slow = renderWith(
      {},
      { ...SETTINGS, replicas: { a: { ...drill, timeoutMinutes: 900 } } },
    );
    const { jobTemplate } = one(slow, 'CronJob', 'keelson-sync').spec;
    expect(jobTemplate.spec.activeDeadlineSeconds).toBeGreaterThan(900 * 60);
  });

  test('has these rights and no others', () => {
    const rights = ['RoleBinding', 'ClusterRoleBinding']
      .flatMap((kind) => all(rendering, kind))
      .filter(({ subjects }) => subjects[0].name === pod.serviceAccountName)
      .flatMap(({ roleRef, metadata }) =>
        one(rendering, 'Role', roleRef.name).rules.map(
          ({ resources, verbs, resourceNames = ['*'] }: any) =>
            `${metadata.namespace} ${resources} ${verbs} ${resourceNames}`,
        ),
      );
    expect(rights).toEqual([
      'drills clusters list,create,patch,delete *',
      'drills pods get,list,create,delete *',
      'drills persistentvolumeclaims get,list,create,patch,delete *',
      'drills pods/exec create,get *',
      'drills pods/log get *',
      'drills configmaps create *',
      'drills configmaps get drill-replica-plan',
      'drills configmaps get,patch drill-replica-state',
      'drills configmaps get,delete drill-last-success,drill-last-failure',
      'drills secrets get drill-creds,drill-ca',
      'drills serviceaccounts get drill',
      'keelson-sync secrets get device',
      'shop backups list *',
    ]);
  });

  test.each([
    [990, []],
    [1100, ['sync.schedule']],
  ])('with %i replicas of the longest names, refuses %j', (count, paths) => {
    const builder = new UnitBuilder(rendering.environment);
    const plan = {
      ...rendering.sync.replicas[0]!,
      name: 'a'.repeat(41),
      namespace: 'b'.repeat(63),
    };
    addSync(builder, rendering.replicas, Array(count).fill(plan));
    expect(builder.problems.map(({ path }) => path)).toEqual(paths);
  });
});

test('without a schedule there is no CronJob, and a namespace only for Secrets', () => {
  const plain = renderWith({}, { replicas: { drill }, canopy: { url: SETTINGS.canopy.url } });
  expect(unit(plain, 'sync')).toBeUndefined();
  expect(plain.sync.reportTo).toEqual({});
  expect(names(all(plain, 'Namespace'))).toEqual(['drills', 'shop']);
  const reporting = renderWith({}, { ...SETTINGS, sync: {} });
  expect(names(all(reporting, 'Namespace'))).toContain('keelson-sync');
  expect(secret(reporting, 'device')?.namespace).toBe('keelson-sync');
});

test.each([
  ['a daily backup', {}, '0 3 * * *', 33],
  ['a weekly backup', {}, '@weekly', 213],
  ['a minimum lifetime', { minimumLifetime: '2h' }, '0 3 * * *', 35],
  [
    'an archive',
    { source: { archive: { store: 'main', serverName: 'a' }, postgres: 17 } },
    '@daily',
    48,
  ],
  ['its own setting', { overdueAfter: '5h' }, '@weekly', 5],
])('a drill is overdue by %s', (_, settings, schedule, hours) => {
  const more = { monitoring: true, replicas: { drill: { ...drill, ...settings } } };
  const rendering = renderWith({ backup: { store: 'main', schedule } }, more);
  const [, overdue] = one(rendering, 'PrometheusRule', 'drill').spec.groups[0].rules;
  expect(overdue.expr).toMatch(new RegExp(`> ${hours * 3600}$`));
});

test('network policies let a replica reach its store and its other copy, and not its source', () => {
  const rendering = renderWith(
    {},
    {
      stores: { main: { kind: 'in-cluster', namespace: 'stores' } },
      replicas: { drill },
      networkPolicies: { replicas: { drill: { clients: [{ namespace: 'bi' }] } } },
    },
  );
  const policies = all(rendering, 'NetworkPolicy');
  const { template } = one(rendering, 'Deployment', 'main').spec;
  const { port } = one(rendering, 'Service', 'main').spec.ports[0];
  const store = { namespace: 'stores', labels: template.metadata.labels };
  const copy = { namespace: 'drills', labels: { 'keelson.dev/replica': 'drill' } };
  const source = { namespace: 'shop', labels: { 'keelson.dev/database': 'orders' } };
  expect(allows(policies, copy, store, port)).toBe(true);
  expect(allows(policies, copy, copy, 5432)).toBe(true);
  expect(allows(policies, copy, '192.0.2.1', 6443)).toBe(true);
  expect(allows(policies, copy, '192.0.2.1', 53, 'UDP')).toBe(true);
  expect(allows(policies, { namespace: 'bi', labels: {} }, copy, 5432)).toBe(true);
  expect(allows(policies, { namespace: 'web', labels: {} }, copy, 5432)).toBe(false);
  expect(allows(policies, { namespace: 'drills', labels: {} }, store, port)).toBe(false);
  expect(allows(policies, copy, source, 5432)).toBe(false);
});
