// The WAL's contents and an undo, as far as the steps can tell. An xid is its commit's LSN.
import type { PodRef } from '../../../../operations/kubernetes/api';
import { Failure } from '../../../../operations/session/failure';
import type { Session } from '../../../../operations/session/session';
import type { UndoPreview, UndoRequest } from '../../../../operations/session/undo';
import type { WalPlace, WalSource } from '../../../../operations/session/wal';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';
import type { Archive } from './archive';
import { walCheck } from './physical';
import { commit, lsnNumber, rowsOf, type Server } from './server';

export function undoing(
  k8s: FakeCluster,
  call: Caller,
  running: (pod: PodRef) => Server,
  stored: (place: WalPlace) => Archive,
): Pick<Session, 'wal' | 'undo'> {
  function find(source: WalSource, lsn: string) {
    const commits = stored(source).wal.flatMap((segment) => segment.commits);
    const at = commits.findIndex((one) => one.lsn === lsnNumber(lsn));
    if (at < 0) throw new Failure('TargetUnreachable', `no transaction commits at ${lsn}`);
    const committedAt = new Date(commits[at]!.time).toISOString();
    return {
      xid: commits[at]!.lsn,
      committedAt,
      isPrepared: false,
      previousXid: commits[at - 1]?.lsn,
    };
  }
  const isApplied = (pod: PodRef, origin: string) =>
    running(pod).log.some(({ undone }) => undone?.origin === origin);
  function preview({ from }: UndoRequest): UndoPreview {
    const { conflicts = 0, obstacles = [] } = k8s.faults.undo ?? {};
    const counts = {
      deleted: rowsOf(running(from).log).length,
      updated: 0,
      inserted: 0,
      conflicts,
    };
    const rows = {
      samples: [{ before: { secret: 'a value\u001b[2J' } }],
      conflictingRows: [{ row: { id: '7' }, reason: 'was changed since' }],
    };
    const tables = [{ name: 'public.orders', truncated: false, dropped: true, ...counts, ...rows }];
    return { tables, obstacles, notices: [] };
  }
  return {
    wal: {
      check: walCheck(k8s, call, stored),
      transactions: (_source, { names }) =>
        call(
          `transactions, with names from ${names?.name ?? 'a backup'}`,
          false,
          () => k8s.faults.transactions!,
        ),
      commit: (source, lsn) => call('find commit', false, () => find(source, lsn)),
      changes: (source, lsn) =>
        call('find changes', false, () => {
          const nothing = { files: [], events: [], followed: [] };
          return { xids: [find(source, lsn).xid], database: 1, ...nothing };
        }),
    },
    undo: {
      extract: (pod) => call(`extract ${pod.name}`, false, () => running(pod) && 'app'),
      preview: (request) => call('preview', false, () => preview(request)),
      isApplied: (pod, { origin }) =>
        call(`isApplied ${pod.name}`, false, () => isApplied(pod, origin)),
      apply: (request) =>
        call(`apply ${request.to.name}`, true, () => {
          const { from, to, origin, skipConflicts } = request;
          if (k8s.faults.undo?.conflicts && !skipConflicts)
            throw new Failure('SqlFailed', 'some of its rows have changed');
          const undone = { origin, rows: rowsOf(running(from).log) };
          if (!isApplied(to, origin)) commit(running(to), { undone }, k8s.now);
          return preview(request);
        }),
      loadOldRows: ({ from, to, schema }) =>
        call('loadOldRows', true, () => {
          const sideTable = { name: `${schema}.orders`, rows: rowsOf(running(from).log) };
          commit(running(to), { sideTable }, k8s.now);
          const rows = sideTable.rows.length;
          return {
            tables: [{ name: sideTable.name, rows, lacked: rows, superuserOnly: false }],
            published: false,
          };
        }),
    },
  };
}
