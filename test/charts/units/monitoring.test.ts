import { allowedBackupAge } from '../../../charts/monitoring/monitoring';
import { all, names, one, renderWith } from './support';

const rules = (orders = {}, monitoring: unknown = true): any[] =>
  one(renderWith(orders, { monitoring }), 'PrometheusRule').spec.groups[0].rules;
const alerts = (...given: Parameters<typeof rules>) => rules(...given).map(({ alert }) => alert);

test('nothing needs the Prometheus operator unless asked for', () => {
  expect([...all(renderWith(), 'PodMonitor'), ...all(renderWith(), 'PrometheusRule')]).toEqual([]);
});

test("a monitor covers a database's pods, and one the operator if it is ours", () => {
  const monitoring = { labels: { release: 'prometheus' } };
  const rendering = renderWith({}, { monitoring });
  expect(one(rendering, 'PodMonitor')).toMatchObject({
    metadata: { namespace: 'shop', labels: { release: 'prometheus' } },
    spec: { podMetricsEndpoints: [{ port: 'metrics' }] },
  });
  expect(one(rendering, 'PodMonitor').spec.selector.matchLabels).toEqual({
    'keelson.dev/database': 'orders',
  });
  expect(names(all(rendering, 'PodMonitor'))).toEqual(['cloudnative-pg', 'orders']);
  const external = renderWith({}, { monitoring, operator: { external: true } });
  expect(names(all(external, 'PodMonitor'))).toEqual(['orders']);
});

test('a hibernated database has no alerts', () => {
  const rendering = renderWith({ hibernate: true, poolers: { rw: {} } }, { monitoring: true });
  expect(names(all(rendering, 'PrometheusRule'))).toEqual(['cloudnative-pg']);
});

test.each([
  ['PostgresBackupMissing', {}, { backup: false }],
  ['PostgresNoReplica', { instances: 2 }, { instances: 2, placement: { nodes: ['a'] } }],
  ['PostgresReplicaMissing', { instances: 3 }, { instances: 2 }],
  ['PostgresInstancesShareNode', { instances: 2 }, { instances: 2, placement: { spread: 'none' } }],
  ['PostgresPoolerDown', { poolers: { rw: {} } }, {}],
])('%s exists only where it can mean something', (alert, having, lacking) => {
  expect(alerts(having)).toContain(alert);
  expect(alerts(lacking)).not.toContain(alert);
});

test('alerts can be labelled, left out singly or left out altogether', () => {
  expect(rules({}, { alertLabels: { team: 'data' } })[0].labels).toEqual({
    severity: 'critical',
    namespace: 'shop',
    database: 'orders',
    team: 'data',
  });
  expect(alerts({}, { exclude: ['PostgresDown'] })).toEqual(alerts().slice(1));
  expect(all(renderWith({}, { monitoring: { alerts: false } }), 'PrometheusRule')).toEqual([]);
});

test.each([
  ['0 0 3 * * *', 30],
  ['0 */5 * * * *', 2],
  ['0 0 3 * * 1-5', 90],
  ['0 */10 9-17 * * 1-5', 80],
  ['0 0 0 1 * *', 930],
])('on the schedule %s a backup is old after %d hours', (schedule, hours) => {
  expect(allowedBackupAge(schedule)).toBe(hours);
});

test('that age can be set', () => {
  const old = rules({}, { backupAgeHours: 12 }).find(({ alert }) => alert === 'PostgresBackupOld');
  expect(old.expr).toMatch(/> 12 \* 3600$/);
});
