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
      pendingChanges: async () => ({ notices: [], kept: [], upgrading }),
    });
    expect(stack.before('Cluster shop/orders').includes('Backup database-orders')).toBe(waits);
  },
);

test.each([
  [['orders'], true],
  [[], false],
])(
  'an application waits for Ready only while its database is upgraded: %j',
  async (upgrading, waits) => {
    const stack = await deployWithMocks(render(SMALL), {
      pendingChanges: async () => ({ notices: [], kept: [], upgrading }),
    });
    expect(stack.before('Deployment shop/api').includes('Ready database-orders')).toBe(waits);
  },
);
