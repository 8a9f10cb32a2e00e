import { ScheduledBackup } from 'keelson';
import { only, synthesized } from '../support/chart';

const cluster = { name: 'orders', namespace: 'shop' };
const backup = (schedule: string) =>
  synthesized((chart) => new ScheduledBackup(chart, 'Backup', { cluster, schedule }));

test('it backs up the primary through the plugin, at once and then on schedule', () => {
  expect(only(backup('0 3 * * *'), 'ScheduledBackup', 'orders-backup').spec).toMatchObject({
    cluster: { name: 'orders' },
    method: 'plugin',
    pluginConfiguration: { name: 'barman-cloud.cloudnative-pg.io' },
    target: 'primary',
    immediate: true,
    schedule: '0 0 3 * * *',
  });
});

test('a schedule that never runs is refused', () => {
  expect(() => backup('0 3 31 2 *')).toThrow('would never run');
});
