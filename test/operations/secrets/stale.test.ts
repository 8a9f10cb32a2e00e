import { render } from '../../../charts/render';
import { examine } from '../../../operations/doctor/examine';
import { API, environmentWith } from '../../charts/units/support';
import { Site } from './support';

test('the doctor names each place that an edited password has not reached', async () => {
  const site = new Site();
  const recoveryKey = 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p';
  const apps = { far: { ...API, namespace: 'far', database: 'orders' } };
  const input = environmentWith({}, { recoveryKey, apps });
  const api = { ...site.session.api, create: async (object: any) => object };
  const stale = async () => {
    const { findings } = await examine({ ...site.session, api }, render(input));
    expect(JSON.stringify(findings)).not.toContain('by-hand');
    return findings
      .filter(({ code }) => code === 'StaleSecret')
      .map(({ object, evidence }) => `${object}: ${evidence}`);
  };
  await site.secrets(input);
  expect(await stale()).toEqual([]);

  site.put('shop/orders-owner', { password: 'by-hand' });
  expect(await stale()).toEqual([
    'Secret shop/orders-owner: its uri-password holds another password than its password key',
    'Secret far/far-database: it is made from shop/orders-owner, and is behind in password',
  ]);
  site.put('shop/orders-owner', { 'uri-password': 'by-hand' });
  expect(await stale()).toContain(
    'Secret shop/orders-owner: the store does not hold its present value',
  );
  await site.secrets(input);
  expect(await stale()).toEqual([]);
});
