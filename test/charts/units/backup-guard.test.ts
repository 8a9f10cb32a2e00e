// What the API server makes of these expressions is in the e2e tests.
import { render } from 'keelson';
import { OWN_MANAGERS } from '../../../constructs/policies/policy';
import { OPERATIONS_MANAGER } from '../../../operations/kubernetes/kubernetes-api';
import { withEtcd } from '../../support/etcd-files';
import { deployWithMocks } from '../../support/pulumi-mocks';
import { one, renderWith } from './support';

const POLICY = 'ValidatingAdmissionPolicy';
const ORDERS = 'keelson-prod.database.shop.orders.backups';
const refusals = (policy: any) =>
  policy.spec.validations.map(
    ({ messageExpression }: any) => /would \w+|go through/.exec(messageExpression)![0],
  );

test.each([
  [{}, ['would start', 'would move', 'would stop', 'go through', 'would be']],
  [{ backup: false }, ['would start', 'would move', 'would stop', 'go through', 'would be']],
  [{ protect: false }, ['would start', 'would move']],
])('a database with %j is guarded against %j', (settings, wanted) => {
  expect(refusals(one(renderWith(settings), POLICY, ORDERS))).toEqual(wanted);
});

test.each([
  [true, ['would start', 'would move', 'would be']],
  [false, ['would start', 'would move']],
])('an etcd cluster with protect: %s is guarded against %j', (protect, wanted) => {
  const rendering = render(withEtcd({}, { protect }));
  expect(refusals(one(rendering, POLICY, 'keelson-prod.etcd.infra.coord.backups'))).toEqual(wanted);
});

test('Pulumi and the command write under the names that it lets through', async () => {
  const { inputs } = (await deployWithMocks(renderWith())).get('Cluster shop/orders');
  const pulumi = inputs.metadata.annotations['pulumi.com/patchFieldManager'];
  expect(OWN_MANAGERS).toEqual([pulumi, OPERATIONS_MANAGER]);
});

test('the objects that it judges bear the consents that name their namespace', () => {
  const line = 'retention shop/orders 7d';
  const rendering = renderWith({}, { acceptLoss: [line, 'remove namespace other', line] });
  const consents = (kind: string) =>
    one(rendering, kind, 'orders').metadata.annotations?.['keelson.dev/accept-loss-v1'];
  expect(['Cluster', 'ObjectStore', 'Service'].map(consents)).toEqual([
    `${line}\n${line}`,
    `${line}\n${line}`,
    undefined,
  ]);
});
