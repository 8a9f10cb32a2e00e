// A restore runs before Pulumi applies the Cluster, so Pulumi finds some of its objects
// there already.
import { describeObject } from '../../core/manifest';
import { pendingChanges } from '../../operations/pending-changes/pending-changes';
import { SCENARIOS } from '../operations/postgres/restore/scenarios';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { type File, fileWith, pulumiStep } from '../support/cluster/postgres/entry-points';
import { run, sessionOn } from '../support/cluster/session';
import { deployWithMocks, type MockedStack } from '../support/pulumi-mocks';

const deployed = (k8s: FakeCluster, { rendering }: File) =>
  deployWithMocks(rendering, {
    pendingChanges: () => pendingChanges(sessionOn(k8s), rendering.databases),
  });

const adopts = (stack: MockedStack, label: string): boolean =>
  stack.get(stack.get(label).provider!).inputs.upsertExistingObjects === 'true' ||
  stack.get(stack.get(label).provider!).inputs.upsertExistingObjects === true;

test.each([
  ['a switch to latest', 'Cluster shop/orders-undo'],
  ['an in-place restore to a time', 'Cluster shop/orders'],
  ['a copy', 'Cluster staging/staging'],
  ['going back', 'Pooler shop/orders-pgbouncer-rw'],
  ['recovery after total loss', 'ObjectStore shop/orders'],
] as const)('Pulumi adopts all that %s creates first, such as %s', async (name, example) => {
  const { start: k8s, after, viaPulumi } = await SCENARIOS[name]();
  const stack = await deployed(k8s, after);
  const created: string[] = [];
  await viaPulumi(
    sessionOn(k8s, async (call, effect) => {
      const result: any = effect();
      if (call.name.startsWith('create ') && k8s.api.find(result))
        created.push(describeObject(result));
      return result;
    }),
  );

  const rendered = after.plan.objects.map(describeObject);
  const shared = created.filter((label) => stack.resources.some((item) => item.label === label));
  expect(shared).toContain(example);
  expect(shared).toEqual(created.filter((label) => rendered.includes(label)));
  expect(shared.filter((label) => !adopts(stack, label))).toEqual([]);
  expect(adopts(stack, 'Namespace shop')).toBe(false);
});

test('a kept Cluster is registered as retained and never changed, until it is retired', async () => {
  const { start: k8s, after, viaPulumi } = await SCENARIOS['a switch to a time']();
  const before = await deployed(k8s, after);
  await run(k8s, viaPulumi);
  for (const stack of [before, await deployed(k8s, after)]) {
    const kept = stack.get('Cluster shop/orders');
    expect(kept).toMatchObject({
      protect: false,
      retainOnDelete: true,
      ignoreChanges: ['metadata', 'spec'],
    });
    expect(kept.inputs.spec).toBeUndefined();
    expect(adopts(stack, kept.label)).toBe(true);
    expect(stack.get('Cluster shop/orders-undo')).toMatchObject({
      protect: true,
      ignoreChanges: [],
    });
  }

  const { restores } = (after.input as any).databases.orders;
  const retired = fileWith({ restores, retire: ['orders'] });
  const { resources } = await deployed(k8s, retired);
  await run(k8s, pulumiStep(retired));
  expect(resources.map(({ label }) => label)).not.toContain('Cluster shop/orders');
  expect(k8s.pg.clusterNames()).toEqual(['orders-undo']);
});
