// One folder of the object store: how it lists, and what a recovery makes of it.
import type { Listing, WalRun } from '../../../../operations/session/listing';
import type { RecoveryTarget } from '../../../../upstream/cnpg/cluster-manifest';
import {
  type Commit,
  insertPosition,
  lsnNumber,
  lsnText,
  openTimeline,
  type Segment,
  SEGMENT_BYTES,
  type Server,
  walName,
} from './server';

export interface BaseBackup {
  readonly id: string;
  readonly time: number;
  readonly lacksFiles?: boolean;
  /** Its last WAL is in the segment that is still open, so it is useless until that is archived. */
  readonly server: Readonly<Server>;
}

/** Never changed in place. */
export interface Archive {
  readonly backups: readonly BaseBackup[];
  readonly wal: readonly Segment[];
  readonly history?: Listing['history'];
  readonly points?: Listing['points'];
  /** The backup that retention is told to spare. */
  readonly kept?: string;
}

export const EMPTY: Archive = { backups: [], wal: [] };

export const isEmpty = ({ backups, wal }: Archive): boolean => backups.length + wal.length === 0;

const stamp = (time: number): string =>
  new Date(time).toISOString().replace('T', ' ').replace('Z', '000+00:00');

export function baseBackup(server: Server, time: number): BaseBackup {
  const id = new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, '');
  return { id, time, server: { ...server, log: [...server.log], unarchived: [] } };
}

function runsOf(wal: readonly Segment[]): WalRun[] {
  const runs: Segment[][] = [];
  let expected = '';
  for (const segment of wal) {
    if (segment.name !== expected) runs.push([]);
    runs.at(-1)!.push(segment);
    const part = (at: number): number => parseInt(segment.name.slice(at, at + 8), 16);
    expected = walName(part(0), part(8) * 256 + part(16) + 1);
  }
  // Stores cut upload times to whole seconds.
  return runs.map((run) => {
    const { name, time } = run.at(-1)!;
    return { first: run[0]!.name, last: name, uploaded: stamp(time - (time % 1000)) };
  });
}

export function listingOf(
  archive: Archive,
  serverName: string,
  neighbours: string[],
  bytes = 2 ** 30,
): Listing {
  const whole = archive.backups.filter(({ lacksFiles }) => !lacksFiles);
  const incomplete = archive.backups.flatMap(({ id, lacksFiles }) => (lacksFiles ? id : []));
  const backups = whole.map(({ id, time, server }) => ({
    id,
    beginWal: walName(server.timeline, server.segment),
    endWal: walName(server.timeline, server.segment),
    endLsn: lsnText(insertPosition(server) - 8),
    endTime: stamp(time),
    systemId: server.systemId,
    major: server.major,
    segmentBytes: SEGMENT_BYTES,
    bytes,
    tablespaces: server.tablespaces,
  }));
  const { history, wal, points } = archive;
  return {
    serverName,
    empty: isEmpty(archive),
    backups,
    incomplete,
    wal: runsOf(wal),
    neighbours,
    history,
    points,
  };
}

/** Replays one segment, up to the commit that `stops`. False when the archive lacks it. */
export function replaySegment(
  server: Server,
  archive: Archive,
  stops?: (commit: Commit) => boolean,
  newest = archive.history?.timeline ?? server.timeline,
): Commit | boolean {
  for (let timeline = newest; timeline >= server.timeline; timeline--) {
    const name = walName(timeline, server.segment);
    const segment = archive.wal.find((item) => item.name === name);
    if (!segment) continue;
    if (timeline !== server.timeline) server.history = archive.history!.text;
    server.timeline = timeline;
    for (const commit of segment.commits.slice(server.log.length - server.closed)) {
      if (stops?.(commit)) return commit;
      server.log.push(commit);
    }
    server.closed = server.log.length;
    server.segment++;
    return true;
  }
  return false;
}

function stopRule(target: RecoveryTarget): ((commit: Commit) => boolean) | undefined {
  const { targetTime, targetLSN, targetName } = target;
  const time = targetTime && Date.parse(targetTime);
  if (time) return (commit) => commit.time > time;
  if (targetLSN) return ({ lsn }) => lsn > lsnNumber(targetLSN) - Number(target.exclusive ?? 0);
  return targetName ? ({ restorePoint }) => restorePoint === targetName : undefined;
}

/** The recovered server, or the line with which the recovery fails. */
export function recover(
  archive: Archive,
  target: RecoveryTarget = {},
  standby = false,
): Server | string {
  const { backupID, targetTime, targetTLI, targetImmediate } = target;
  if (targetTime && !/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?[+-]\d\d:\d\d$/.test(targetTime))
    return `invalid value for parameter "recovery_target_time": "${targetTime}"`;
  // A pinned backup is not compared with the target at all.
  const backup = archive.backups.findLast(({ id, time }) =>
    backupID ? id === backupID : !targetTime || time <= Date.parse(targetTime),
  );
  if (!backup) return backupID ? `no backup found with ID ${backupID}` : 'no target backup found';

  const server = { ...backup.server, log: [...backup.server.log], slots: [], unlogged: [] };
  const stops = targetImmediate ? () => true : stopRule(target);
  const newest = targetTLI ? Number(targetTLI) : undefined;
  let outcome = replaySegment(server, archive, stops, newest);
  if (!outcome) return 'WAL ends before end of online backup';
  while (outcome === true && !targetImmediate)
    outcome = replaySegment(server, archive, stops, newest);
  // With no target, a hole looks just like the end.
  if (stops && !outcome) return 'recovery ended before configured recovery target was reached';
  if (standby) return { ...server, process: 'standby', archiveMode: 'always' };
  openTimeline(server, typeof outcome === 'object' ? outcome.lsn : server.segment * SEGMENT_BYTES);
  return server;
}
