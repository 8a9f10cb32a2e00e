import { compareVersions } from 'compare-versions';
import { isKind, KINDS } from '../../../core/manifest';
import { textAt } from '../../../core/path';
import { type Problem, show } from '../../../core/problem';
import type { DatabasePlan, Rendering } from '../../plans/rendering';
import type { Environment } from '../../schema/environment';
import { entryOf } from '../../schema/references';
import { snapshotClassOf } from '../../stores/storage';

/** Before it, a standby that was made from a hot snapshot ignored the backup label. */
const OLDEST_OPERATOR = '1.30.2';

function problemsOf(environment: Environment, { name, objects }: DatabasePlan): Problem[] {
  const { operator, target, commandImage, staticVolumes, databases } = environment;
  const database = entryOf(databases, name);
  const path = `databases.${name}.backup.snapshots`;
  const cluster = objects.find((object) => isKind(object, KINDS.cluster));
  const owner = textAt(cluster, 'spec.backup.volumeSnapshot.snapshotOwnerReference');
  const hasClass = snapshotClassOf(environment, database) !== undefined;
  const byHand = ['storage', 'walStorage']
    .flatMap((volume) => textAt(cluster, ['spec', volume, 'storageClass']) ?? [])
    .find((storageClass) => Object.hasOwn(staticVolumes, storageClass));
  const faults = [
    !hasClass &&
      `needs a "className" on the target ${show(target.kind)}; give one that "kubectl get volumesnapshotclass" lists`,
    compareVersions(operator.version, OLDEST_OPERATOR) < 0 &&
      `needs CloudNativePG ${OLDEST_OPERATOR} or later, since ${operator.version} can make a damaged standby from a snapshot; raise "operator.version"`,
    database.standbyOf?.promoted === false &&
      'cannot be taken of a standby; remove it until the database is promoted',
    byHand !== undefined &&
      `cannot be taken of the static volumes of class ${show(byHand)}; use a class with a CSI driver, or remove it`,
    hasClass &&
      cluster &&
      owner !== 'backup' &&
      `would never expire with the snapshotOwnerReference ${show(owner ?? 'none')}; remove that field from the override or from "adopted.spec"`,
  ];
  const problems = faults.flatMap((message) => (message ? { path, message } : []));
  if (commandImage !== undefined) return problems;
  const message = `expire only when "pulumi up" or "keelson backup ${environment.name} ${name}" runs; set "commandImage", and a CronJob expires them`;
  return [...problems, { path, message, warning: true }];
}

export function checkSnapshots({ environment, databases }: Rendering): Problem[] {
  return databases.flatMap((plan) => (plan.volumeSnapshots ? problemsOf(environment, plan) : []));
}
