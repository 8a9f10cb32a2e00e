import { DiskGrowth } from '../../constructs/postgres/disk-growth';
import type { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { valueAt } from '../../core/path';
import { show } from '../../core/problem';
import { quantity } from '../../core/quantity';
import { entryOf } from '../schema/references';
import { imagePull, replaceImage } from '../units/images';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

/** A unit of its own, so that it is applied even while the database is down. */
export function addDiskGrowth(builder: UnitBuilder, identity: DatabaseIdentity): void {
  const { environment } = builder;
  const { name, namespace, labels } = identity;
  const database = entryOf(environment.databases, name);
  const growing = (['storage', 'walStorage'] as const).flatMap((setting) => {
    const { size, growTo } = database[setting] ?? {};
    return growTo ? [{ path: `databases.${name}.${setting}.growTo`, size, growTo }] : [];
  });
  for (const { path, size, growTo } of growing) {
    if ((quantity(growTo) ?? 0) >= (quantity(size) ?? 0)) continue;
    const message = `${show(growTo)} is below the size of ${size}; raise it, or remove it`;
    builder.report({ path, message });
  }
  const path = growing[0]?.path;
  if (!path || database.hibernate) return;
  if (environment.commandImage === undefined) {
    return builder.warn(
      path,
      `grows a volume only when "pulumi up" or "keelson grow ${environment.name}" runs; for a ` +
        'CronJob that watches it, set "commandImage"',
    );
  }
  const props = {
    name,
    namespace,
    labels,
    image: replaceImage(environment, environment.commandImage),
    imagePull: imagePull(environment),
    placement: environment.sync.placement,
    hasSnapshots: Boolean(valueAt(database, 'backup.snapshots')),
  };
  const dependsOn = [UNIT_NAMES.namespaces, UNIT_NAMES.operator, UNIT_NAMES.objects];
  builder.add(
    { name: UNIT_NAMES.disks(name), path, dependsOn },
    (chart) => new DiskGrowth(chart, 'Growth', props),
  );
}
