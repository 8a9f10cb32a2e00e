import { succeeding } from '../../support/process';
import { Writer } from '../support/client';
import { describeInLab, disksOf, LITTLE_WAL, SIZED, underWriter } from '../support/disks';
import { Shop, TWO_INSTANCES } from '../support/shop';

describeInLab('new volumes', () => {
  const shop = new Shop('moving', { parameters: LITTLE_WAL });
  const { project, orders } = shop;

  function resize(size: string): void {
    orders.storage = { size, storageClass: SIZED };
    shop.save();
  }

  beforeAll(async () => {
    await shop.start();
    await shop.sql(Writer.TABLE);
    await shop.sql(
      "CREATE TABLE ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 20000)",
    );
  });
  afterAll(() => shop.remove());

  test('`pulumi up` moves a single instance to another class, with no commit lost', async () => {
    resize('1Gi');
    await underWriter(shop, async () => {
      const { output } = await project.up();
      expect(output).toContain('orders-2 takes writes, and has every commit of orders-1');
    });
    expect(await disksOf(shop)).toEqual([`1Gi ${SIZED}`]);
    expect((await shop.cluster()).spec.instances).toBe(1);
    await shop.archiveAll();
    await project.expectNoChanges();
  });

  test('a size that the data does not fit is refused before anything changes', async () => {
    resize('70Mi');
    const { code, output } = await project.tryUp();
    expect(code).not.toBe(0);
    expect(output).toMatch(/leaves too little of 70Mi[^]*Nothing was changed/);
    expect((await shop.cluster()).spec.storage.size).toBe('1Gi');
  });

  test('the command shrinks two instances, though it is killed, with no commit lost', async () => {
    Object.assign(orders, TWO_INSTANCES);
    resize('1Gi');
    await project.up();
    resize('512Mi');
    await underWriter(shop, async () => {
      const doomed = project.keelson('rollout', ['orders', '--yes']);
      doomed.child.stderr!.on(
        'data',
        () => doomed.soFar().includes('and its old volumes') && doomed.child.kill('SIGKILL'),
      );
      expect((await doomed).output).toContain('deleted orders-1 and its old volumes');
      const { output } = await succeeding(project.keelson('rollout', ['orders', '--yes']));
      expect(output).toContain('takes writes, and has every commit of orders-2');
    });
    expect(await disksOf(shop)).toEqual(Array(2).fill(`512Mi ${SIZED}`));
    await project.up();
    const { spec, metadata } = await shop.cluster();
    expect([spec.instances, metadata.annotations['cnpg.io/validation']]).toEqual([2, undefined]);
  });
});
