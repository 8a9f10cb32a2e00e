import type { DatabasePlan, Rendering } from '../../../charts/plans/rendering';
import type { Login } from '../../../constructs/postgres/database-identity';
import { show, suggest, UserError } from '../../../core/problem';
import { retrying, waitUntil } from '../../runtime/wait';
import { applicationsIn, restartForPassword } from '../../secrets/applications';
import { provideKept } from '../../secrets/kept';
import { newPassword, uriPassword } from '../../secrets/recipes';
import { readSecret } from '../../secrets/findings';
import { ensureSecrets, writeSecret } from '../../secrets/secrets';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { primaryRuns } from './pods';
import { servingCluster } from './serving';
import { LOGIN_SECONDS, tryManagedLogin } from './verify';

/** The login whose password may be rotated, or the reason why it is changed elsewhere. */
export function rotatedLogin(
  { environment }: Rendering,
  plan: DatabasePlan,
  role = plan.owner.username,
): Login {
  const { name, logins, secrets } = plan;
  const login = logins.find(({ username }) => username === role);
  if (!login) {
    const known = logins.map(({ username }) => username);
    throw new UserError(
      `${name} manages no password for the role ${show(role)}; ${suggest(role, known)}`,
    );
  }
  const { recipe } = secrets.find((request) => request.name === login.secret) ?? {};
  const whose = `${name}: the password of ${show(role)}`;
  if (recipe?.kind !== 'password') {
    throw new UserError(
      `${whose} is in the Secret ${login.secret}, which something else manages; change it there, then run "keelson secrets ${plan.environment}"`,
    );
  }
  if (recipe.configKey !== undefined) {
    throw new UserError(
      `${whose} comes from Pulumi; run "pulumi config set --secret ${recipe.configKey}", then "pulumi up"`,
    );
  }
  const standbyOf = environment.databases[name]?.standbyOf;
  if (standbyOf && !standbyOf.promoted)
    throw new UserError(`${whose} is its source's, since a standby is read-only; change it there`);
  return login;
}

/** Success is that the server accepts the new password, and that all who need it have it. */
export async function rotatePassword(
  session: Session,
  { units }: Rendering,
  plan: DatabasePlan,
  login: Login,
): Promise<void> {
  const { name, namespace } = plan;
  const { secret } = login;
  const request = plan.secrets.find((item) => item.name === secret);
  const password = newPassword();
  await retrying(session, async () => {
    const live = request && (await readSecret(session, request));
    if (!live) {
      const fix = `run "keelson secrets ${plan.environment}"`;
      throw new Failure('MissingSecret', `Secret ${namespace}/${secret} does not exist; ${fix}`);
    }
    // Only a running primary can take the password, and until then its applications would have none.
    const cluster = await servingCluster(session, plan);
    if (!(await primaryRuns(session, cluster)))
      throw new Failure(
        'ClusterUnhealthy',
        `${name} has no running primary; see "keelson doctor ${plan.environment}". Nothing was changed`,
      );
    await writeSecret(session, request, { password, ...uriPassword(password) }, live);
  });
  session.progress(`changed the password in Secret ${namespace}/${secret}`);

  try {
    // First, since a connection's pods restart as its Secret changes.
    await waitUntil(session, { seconds: LOGIN_SECONDS }, async () =>
      tryManagedLogin(session, await servingCluster(session, plan), plan, login),
    );
    const copies = units
      .flatMap(({ secrets }) => secrets)
      .filter(
        ({ recipe }) =>
          recipe.kind === 'copy' &&
          recipe.from.namespace === namespace &&
          recipe.from.name === secret,
      );
    for (const copy of await ensureSecrets(session, copies)) {
      if (copy.state === 'updated') session.progress(`updated Secret ${copy.secret}`);
    }
    for (const application of applicationsIn(units)) await restartForPassword(session, application);
    await provideKept(session, plan);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `${error.message}\nThe Secret has the new password. To finish, run "keelson secrets ${plan.environment}".`,
    );
  }
}
