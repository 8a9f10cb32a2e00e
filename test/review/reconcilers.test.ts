import { render } from '../../charts/environment/render';
import { sideOf } from '../../charts/environment/side';
import { compare } from '../../review/compare';
import { SMALL } from '../support/small-environment';

function side(namespace: string, protect: boolean) {
  const databases = { orders: { ...SMALL.databases.orders, protect } };
  return sideOf(render({ ...SMALL, databases, gitops: { kind: 'flux', namespace } }));
}

test.each([
  [false, [expect.stringContaining('database shop/orders')]],
  [true, []],
])('moving the reconcilers loses what is unprotected (protect: %s)', (protect, messages) => {
  const changes = compare(side('flux-system', protect), side('elsewhere', protect));
  expect(changes.filter(({ risk }) => risk === 'data-loss').map(({ message }) => message)).toEqual(
    messages,
  );
});
