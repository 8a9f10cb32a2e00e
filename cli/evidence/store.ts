// What the store holds of one database today.
import { knownWindows } from '../../operations/evidence/assess';
import type {
  DatabaseEvidence,
  Holdings,
  Hole,
  StoredArchive,
} from '../../operations/evidence/format';
import { type Block, type Cell, given, type Line } from './blocks';
import { tableOf, UNKNOWN } from './words';

function windowLines(archive: StoredArchive): Line[] {
  const name = { code: archive.name };
  if (archive.windows.length === 0) return [['Nothing can be recovered from archive', name]];
  return knownWindows(archive).map(({ from, until }, index) => [
    ...['Archive', name, 'is recoverable from', { time: from, exact: true }],
    ...[archive.windows[index]?.until ? 'to' : 'to at least', { time: until, exact: true }],
  ]);
}

function holeLine({ archive, wal, from, until }: Hole): Line {
  return [
    { tone: 'bad', text: 'Hole' },
    ...['Archive', { code: archive }, 'lacks WAL', { code: wal }],
    ...['and cannot be recovered from', { time: from, exact: true }],
    ...(until ? ['to', { time: until, exact: true }] : ['on']),
  ];
}

function archiveBlocks(archives: readonly StoredArchive[], holes: readonly Hole[]): Block[] {
  const lacking = archives.flatMap(({ name, incomplete }) =>
    incomplete.map((id): Line => [
      { tone: 'bad', text: 'Lacks files' },
      ...['Backup', { code: id }, 'in', { code: name }],
    ]),
  );
  const rows = archives.flatMap(({ name, backups }) =>
    backups.map(({ id, endedAt, restorable }): Cell[] => [
      [[{ time: endedAt }]],
      [[{ code: id }]],
      [[{ code: name }]],
      [[restorable ? 'listed' : { tone: 'bad', text: 'Missing' }]],
    ]),
  );
  return given<Block>(
    { list: [...archives.flatMap(windowLines), ...holes.map(holeLine), ...lacking] },
    rows.length > 0 && tableOf(['Ended', 'Backup', 'Archive', 'Its WAL'], rows, 'backup'),
  );
}

function snapshotBlocks({ snapshots, doubtful }: Holdings): Block[] {
  const rows = snapshots.map(({ name, takenAt, revision, keys }): Cell[] => [
    [[{ time: takenAt }]],
    [[{ code: name }]],
    [[String(revision)]],
    [[String(keys)]],
  ]);
  const doubts = doubtful.map((name): Line => [
    { tone: 'partial', text: 'Doubtful' },
    ...[{ code: name }, 'is not verified, or no longer matches its record'],
  ]);
  return given<Block>(
    {
      paragraph: [
        rows.length > 0
          ? 'It is recoverable to the moment of each snapshot.'
          : 'The store has no snapshot.',
      ],
    },
    doubts.length > 0 && { list: doubts },
    rows.length > 0 && tableOf(['Taken', 'Snapshot', 'Revision', 'Keys'], rows, 'snapshot'),
  );
}

export function storeBlocks({ kind, store }: DatabaseEvidence): Block[] {
  const heading = { heading: 'Recoverable today' };
  if (!store) return [heading, { paragraph: [UNKNOWN, 'The backups could not be listed.'] }];
  return [
    heading,
    ...(kind === 'etcd' ? snapshotBlocks(store) : archiveBlocks(store.archives, store.holes)),
  ];
}
