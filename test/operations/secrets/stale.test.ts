import { render } from '../../../charts/environment/render';
import { examine } from '../../../operations/doctor/examine';
import { API, environmentWith } from '../../charts/units/support';
import { newCluster, runSecrets } from './support';

test('the doctor names each place that an edited password has not reached', async () => {
  const k8s = newCluster();
  const recoveryKey = 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p';
  const apps = { far: { ...API, namespace: 'far', database: 'orders' } };
  const input = environmentWith({}, { recoveryKey, apps });
  const api = { ...k8s.session.api, create: async (object: any) => object };
  const stale = async () => {
    const { findings } = await examine({ ...k8s.session, api }, render(input));
    expect(JSON.stringify(findings)).not.toContain('by-hand');
    return findings
      .filter(({ code }) => code === 'StaleSecret')
      .map(({ object, evidence }) => `${object}: ${evidence}`);
  };
  await runSecrets(k8s, input);
  expect(await stale()).toEqual([]);

  k8s.putSecret('shop/orders-owner', { password: 'by-hand' });
  expect(await stale()).toEqual([
    'Secret shop/orders-owner: its uri-password holds another password than its password key',
    'Secret far/far-database: it is made from shop/orders-owner, and is behind in password',
  ]);
  k8s.putSecret('shop/orders-owner', { 'uri-password': 'by-hand' });
  expect(await stale()).toContain(
    'Secret shop/orders-owner: the store does not hold its present value',
  );
  await runSecrets(k8s, input);
  expect(await stale()).toEqual([]);
});
