import { Pending } from '../runtime/wait';
import type { MemberReading } from '../session/members';
import { type LiveEtcd, memberPods } from './member-pods';
import type { EtcdRun } from './run';

/** What shows that the members do not all hold the snapshot's data. */
function disagreement(
  readings: readonly MemberReading[],
  keys: number,
  members: number,
): string | undefined {
  if (readings.length !== members) return `${readings.length} of ${members} members answered`;
  const hashes = new Set<number>();
  for (const reading of readings) {
    if ('fault' in reading) return `member ${reading.member} answers "${reading.fault}"`;
    if (reading.keys !== keys)
      return `member ${reading.member} has ${reading.keys} keys, not ${keys}`;
    hashes.add(reading.hash);
  }
  return hashes.size > 1 ? "the members' hashes differ" : undefined;
}

/** Reads at the revision that it started at, which later writes and expiring leases do not change. */
export async function verifyEtcd(run: EtcdRun, live: LiveEtcd): Promise<void> {
  const { session, plan, record } = run;
  const keys = record.expected?.keys ?? 0;
  const revision = record.revision ?? record.expected?.revision ?? 0;
  // A member that has just joined may still be catching up.
  await run.until({ seconds: 60, interval: 3 }, async () => {
    const members = (await memberPods(session.api, live)).map(({ metadata }) => metadata.name);
    const readings = await session.members.read(plan, live, members, revision);
    const fault = disagreement(readings, keys, live.spec.replicas);
    return fault
      ? new Pending(`waiting for the snapshot's data on every member`, 'VerifyFailed', fault)
      : undefined;
  });
  session.progress(
    `every member of ${live.metadata.name} has the snapshot's ${keys} keys at revision ${revision}`,
  );
}
