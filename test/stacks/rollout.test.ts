import { render } from 'keelson';
import { deployWithMocks } from '../support/pulumi-mocks';
import { SMALL } from '../support/small-environment';

const deployed = (settings: object) =>
  deployWithMocks(
    render({ ...SMALL, databases: { orders: { ...SMALL.databases.orders, ...settings } } }),
  );

/** The resources whose inputs differ from those with the token "one". */
async function changedBy(settings: object): Promise<string[]> {
  const [base, head] = [await deployed({ rollout: 'one' }), await deployed(settings)];
  return head.resources
    .filter(
      ({ label, inputs }) => JSON.stringify(inputs) !== JSON.stringify(base.get(label).inputs),
    )
    .map(({ label }) => label)
    .sort();
}

test('the token is noted before a restore, and run after Ready', async () => {
  const stack = await deployed({ rollout: 'one' });
  expect(stack.before('Restore database-orders')).toContain('RolloutToken database-orders');
  expect(stack.before('Rollout database-orders')).toContain('Ready database-orders');
  expect(stack.before('Deployment shop/api')).not.toContain('Rollout database-orders');
});

test('without a token there is no step', async () => {
  const { resources } = await deployed({});
  expect(resources.filter(({ label }) => label.startsWith('Rollout'))).toEqual([]);
});

test('a new token changes its own steps alone, and another change leaves them', async () => {
  expect(await changedBy({ rollout: { token: 'two' } })).toEqual([
    'Rollout database-orders',
    'RolloutToken database-orders',
  ]);
  expect(await changedBy({ rollout: { token: 'one' } })).toEqual([]);
  const others = await changedBy({ rollout: 'one', storage: '99Gi' });
  expect(others).toContain('Ready database-orders');
  expect(others.filter((label) => label.startsWith('Rollout'))).toEqual([]);
});
