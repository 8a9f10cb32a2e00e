// The physical checks. test/upstream runs the real ones.
import type { PodRef } from '../../../../operations/kubernetes/api';
import { PHYSICAL_CHECKS } from '../../../../operations/postgres/cluster/check-pages';
import { check } from '../../../../operations/session/checks';
import type { Physical } from '../../../../operations/session/physical';
import type { Wal, WalPlace } from '../../../../operations/session/wal';
import { segmentName } from '../../../../upstream/postgres/wal';
import type { FakeCluster } from '../fake-cluster';
import type { Caller } from '../session';
import type { Archive } from './archive';
import type { Server } from './server';

export function physical(
  k8s: FakeCluster,
  call: Caller,
  running: (pod: PodRef) => Server,
): Physical {
  const set = (pod: PodRef, hasAmcheck: boolean) => () => {
    const server = running(pod);
    if (server.process === 'primary') server.hasAmcheck = hasAmcheck;
  };
  return {
    install: (pod) => call(`install amcheck ${pod.name}`, true, set(pod, true)),
    remove: (pod) => call(`remove amcheck ${pod.name}`, true, set(pod, false)),
    run: (pod) =>
      call(`read pages ${pod.name}`, false, () => {
        const { process, hasAmcheck } = running(pod);
        const result = hasAmcheck || process === 'standby' ? 'passed' : 'not-possible';
        return PHYSICAL_CHECKS.map(
          (name) =>
            k8s.faults.physical?.find((it) => it.name === name) ??
            check(name, result, 'as simulated'),
        );
      }),
  };
}

export function walCheck(
  k8s: FakeCluster,
  call: Caller,
  stored: (place: WalPlace) => Archive,
): Wal['check'] {
  return (place, { runs, segmentBytes }, { ranges, measureFrom }) =>
    call(`check WAL ${ranges.map((range) => range.join('-')).join(' ')}`, false, () => {
      const all = runs.flatMap(({ timeline, first, last }) =>
        Array.from({ length: last - first + 1 }, (_, at) => ({
          number: first + at,
          name: segmentName(timeline, first + at, segmentBytes),
        })),
      );
      const read = ranges.map(([first, last]) =>
        all.filter(({ number }) => first <= number && number <= last),
      );
      const waits = read.flat().flatMap(({ number, name }) => {
        const { time, commits: [first] = [] } = stored(place).wal.find((it) => it.name === name)!;
        return first && number >= measureFrom ? Math.ceil((time - first.time) / 1000) : [];
      });
      return {
        ranges: read.map((its) => ({
          read: its.length,
          through: its.at(-1)?.number,
          isWhole: true,
        })),
        damaged: read
          .flat()
          .flatMap(({ number, name }) => (k8s.faults.damagedWal?.includes(name) ? number : [])),
        longestWait: waits.length > 0 ? Math.max(...waits) : undefined,
      };
    });
}
