import { UserError } from '../core/problem';
import { describeGrowth, Grower, mayGrow } from '../operations/postgres/disks/grow';
import { plannedCluster, planOf } from '../operations/session/plan';
import { connect, loadDatabases } from './connect';
import { ANSWER_IS_NO, type Format, report } from './output';

export async function grow(
  env: string,
  names: string[],
  { format }: { format: Format },
): Promise<void> {
  const loaded = await loadDatabases(env);
  const { rendering } = loaded;
  const asked =
    names.length > 0 ? names.map((name) => planOf(rendering, name)) : rendering.databases;
  const plans = [...new Set(asked)].filter((plan) => mayGrow(plannedCluster(plan)));
  const fixed = names.find((name) => !plans.some((plan) => plan.name === name));
  if (fixed !== undefined || plans.length === 0) {
    throw new UserError(
      `${fixed ?? env} has no volume that runs and may grow; set "storage.growTo", and apply that`,
    );
  }
  const grower = new Grower(await connect(loaded));
  const databases = [];
  for (const plan of plans) {
    const growth = await grower.database(plan);
    const absent = growth.claims.length === 0 ? ['no claim has a ceiling yet; apply the file'] : [];
    databases.push({ name: plan.name, ...growth, unread: [...growth.unread, ...absent] });
  }
  report(
    format,
    { version: 1, databases },
    databases.flatMap(({ name, causes, claims, unread }) =>
      [...causes, ...claims.map(describeGrowth), ...unread].map((line) => `${name}: ${line}`),
    ),
  );
  if (databases.some(({ unread }) => unread.length > 0)) process.exitCode = 1;
  else if (databases.some(({ claims }) => claims.some(({ obstacle }) => obstacle)))
    process.exitCode = ANSWER_IS_NO;
}
