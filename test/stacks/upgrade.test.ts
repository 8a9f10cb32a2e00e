import { render } from 'keelson';
import { deployWithMocks } from '../support/pulumi-mocks';
import { SMALL } from '../support/small-environment';

const UPGRADED = { postgres: '18.1', restores: [{ id: 'pg18', upgradeTo: 18 }] };

test.each([
  ['an upgrade', UPGRADED, [], true],
  ['withdrawing one', {}, ['orders'], true],
  ['any other change', {}, [], false],
])(
  'with beforeChange off, %s waits for the Backup step or not',
  async (_what, settings, upgrading, waits) => {
    const backup = { store: 'main', beforeChange: false };
    const orders = { ...SMALL.databases.orders, ...settings, backup };
    const stack = await deployWithMocks(render({ ...SMALL, databases: { orders } }), {
      survey: async () => ({ notices: [], kept: [], upgrading }),
    });
    expect(stack.before('Cluster shop/orders').includes('Backup database-orders')).toBe(waits);
  },
);

test('an application waits until its database is ready, so a failure there ends the run', async () => {
  const stack = await deployWithMocks(render(SMALL));
  expect(stack.before('Deployment shop/api')).toContain('Ready database-orders');
});
