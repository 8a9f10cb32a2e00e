import { neededBy, substituted } from '../operations/gitops/substitution';
import { rotatedLogin, rotatePassword } from '../operations/postgres/cluster/rotate-password';
import { planOf } from '../operations/session/plan';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { type Format, progress, report } from './output';

export async function rotate(
  env: string,
  name: string,
  { role, yes, format }: { role?: string; yes?: boolean; format: Format },
): Promise<void> {
  const loaded = await loadDatabases(env);
  const login = rotatedLogin(loaded.rendering, planOf(loaded.rendering, name), role);
  const session = await connect(loaded);
  const { rendering } = await substituted(session.api, loaded, neededBy(name));
  const plan = planOf(rendering, name);
  const secret = `${plan.namespace}/${login.secret}`;
  progress(
    `The password of ${login.username} stops working at once. The file's applications and connections that use it ` +
      `restart, and any other client needs the new one from Secret ${secret}.`,
  );
  await confirm(name, yes);
  await rotatePassword(session, rendering, plan, login);
  report(format, { version: 1, role: login.username, secret }, [
    `${login.username} has a new password, in Secret ${secret}`,
  ]);
}
