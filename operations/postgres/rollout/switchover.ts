// CloudNativePG shuts the primary down, which sends its last WAL to every replica that is connected,
// and promotes the target once that has stopped receiving. It never asks whether the target was
// connected, nor whether the shutdown was clean. So we ask the first before, and the WAL after.
import { randomUUID } from 'node:crypto';
import { isStandby } from '../../../upstream/cnpg/state';
import { Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { servingCluster } from '../cluster/serving';
import { type ClientLogin, isKeptOut, LOGIN_SECONDS, tryLogin } from '../cluster/verify';
import { healthyInstances, type Instances } from './instances';
import type { RolloutRecord } from './record';
import type { RolloutRun } from './run';

/** Clients would wait for as long as a successor still has to replay. */
const CATCH_UP_SECONDS = 15;

type Switchover = NonNullable<RolloutRecord['switchover']>;

/** The named replica, or else any, once it has replayed a marker that is committed now. */
export async function caughtUp(
  run: RolloutRun,
  { primary, replicas }: Instances,
  named?: string,
): Promise<Switchover> {
  const { postgres } = run.session;
  const candidates = replicas.filter(({ name }) => name === (named ?? name));
  const marker = `${run.record.id}-${randomUUID()}`;
  await run.confirmLock();
  await postgres.flushWal(primary, marker);
  return run.until({ seconds: CATCH_UP_SECONDS }, async () => {
    for (const { name } of candidates) {
      if (await postgres.hasMarker({ ...primary, name }, marker)) return { to: name, marker };
    }
    return new Pending(
      `waiting for ${candidates.map(({ name }) => name).join(' or ')} to replay a new commit`,
      'ClusterUnhealthy',
      'a replica that lags is never promoted; try again at a quieter time, or name another',
    );
  });
}

/** Logs in as a client would, and must reach a server that is not in recovery. */
export async function testService(run: RolloutRun, { cluster }: Instances): Promise<void> {
  // A standby takes no writes, and only its source's passwords.
  if (isStandby(cluster)) return;
  const { name: service, database, owner, serverCaSecret: caSecret } = run.plan;
  const { username, secret } = owner;
  const login: ClientLogin = {
    environment: run.plan.environment,
    service,
    database,
    username,
    secret,
    caSecret,
    direct: false,
    primary: true,
  };
  await run.until({ seconds: LOGIN_SECONDS }, async () => {
    const refused = await tryLogin(run.session, cluster, login);
    if (!isKeptOut(refused)) return refused;
    return run.session.progress(`${username} may not log in, so Service ${service} was not tested`);
  });
}

/** Returns without one if things have changed meanwhile, so that the caller decides again. */
export async function switchOver(run: RolloutRun, seen: Instances, named?: string): Promise<void> {
  const switchover = await caughtUp(run, seen, named);
  await run.save({ switchover });
  // The marker may be seconds old, and the target must be streaming now.
  const live = await servingCluster(run.session, run.plan);
  const now = await healthyInstances(run.session, run.plan, live);
  if (now instanceof Pending || live.metadata.uid !== seen.cluster.metadata.uid) return;
  const { cluster, primary, replicas } = now;
  const { to } = switchover;
  if (primary.name !== seen.primary.name || !replicas.some(({ name }) => name === to)) return;
  const status = {
    targetPrimary: to,
    // The operator reads exactly six decimals.
    targetPrimaryTimestamp: run.session.clock.now().toISOString().replace('Z', '000Z'),
    phase: 'Switchover in progress',
    phaseReason: `Switching over to ${to}`,
  };
  run.session.progress(`promoting ${to} in place of ${primary.name}`);
  await run.patch(cluster, { status }, 'status');
  if ((await run.healthy()).primary.name === primary.name) {
    const fault = `the operator kept ${primary.name} as the primary instead of promoting ${to}`;
    throw new Failure('VerifyFailed', `${fault}; see the Cluster's events`);
  }
}

/** Checks a change of primary, whoever caused it. One that may have lost commits stops the run once. */
export async function confirmTakeover(run: RolloutRun, instances: Instances): Promise<void> {
  const { session, record } = run;
  const { cluster, primary } = instances;
  const { switchover, primary: old, warnings = [] } = record;
  const checked = {
    primary: primary.name,
    switchover: undefined,
    promoted: switchover?.to === primary.name ? primary.name : record.promoted,
  };
  if (isStandby(cluster)) return run.save(checked);

  const hasMarker = !switchover || (await session.postgres.hasMarker(primary, switchover.marker));
  const whole = hasMarker && (await session.postgres.followsShutdown(primary));
  if (whole === false) {
    const warning =
      `${primary.name} took over from ${old} as in a failover, not after a clean shutdown, so ` +
      'the last commits that were not replicated synchronously may be lost';
    await run.save({ ...checked, warnings: [...warnings, warning] });
    throw new Failure('VerifyFailed', `${warning}; check the data, and why ${old} failed`);
  }
  await run.confirmLock();
  await session.postgres.flushWal(primary, `${record.id}-${primary.name}`);
  await testService(run, instances);
  if (whole) session.progress(`${primary.name} takes writes, and has every commit of ${old}`);
  const unproven = `the WAL that would show that ${primary.name} has every commit of ${old} is gone`;
  await run.save({ ...checked, warnings: whole ? warnings : [...warnings, unproven] });
}
