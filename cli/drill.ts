import { duration } from '../core/time';
import { drillEtcd } from '../operations/etcd/drill';
import type { DrillRecord } from '../operations/records/format';
import { missedObjectives } from '../operations/records/objectives';
import { type Drilled, drillNow, drillPlan } from '../operations/replicas/on-demand';
import { titleOf } from '../operations/session/checks';
import { isEtcd } from '../operations/session/plan';
import { connectTo, refuseTimeoutForEtcd } from './connect';
import { ANSWER_IS_NO, type Format, progress, report, table } from './output';

interface DrillOptions {
  readonly backup?: string;
  readonly older?: boolean;
  readonly timeout?: number;
  readonly snapshots?: boolean;
  readonly format: Format;
}

const OUTCOMES = {
  passed: 'passed',
  incomplete: 'restored the data, but did NOT prove it, since a check was not possible',
  failed: 'FAILED',
} as const;
const RESULTS = { passed: 'passed', failed: 'FAILED', 'not-possible': 'not possible' } as const;

function describe(name: string, record: DrillRecord): string[] {
  const { backup, volumeSnapshot, target, outcome, checks, objectives } = record;
  const what = [
    backup && `backup ${backup}`,
    volumeSnapshot && `snapshot ${volumeSnapshot}`,
    target === 'random' && 'a random moment',
  ];
  const figures = [
    ['The restore took', record.restoreSeconds],
    ['Reading every page took', record.checkSeconds],
    ['The recovery point was', record.recoveryPointSeconds],
  ] as const;
  return [
    `The drill of ${[name, ...what].filter(Boolean).join(', ')} ${OUTCOMES[outcome]}.`,
    ...table(checks.map((it) => ['', RESULTS[it.result], titleOf(it), it.detail])),
    ...figures.flatMap(([says, seconds]) =>
      seconds === undefined ? [] : `${says} ${duration(seconds)}.`,
    ),
    ...(objectives?.recoveryPoint !== undefined && record.recoveryPointSeconds === undefined
      ? ['This drill did not measure the recovery point.']
      : []),
    ...missedObjectives(record, objectives).map((missed) => `MISSED: ${missed}.`),
  ];
}

export async function drill(env: string, name: string, options: DrillOptions): Promise<void> {
  const [session, plan, { input, rendering }] = await connectTo(env, name);
  refuseTimeoutForEtcd(plan, options.timeout);
  const [backup, older] = [options.backup?.trim(), options.older];
  const which = backup === undefined ? (older ? 'random' : undefined) : { backup };
  const { records, unstored }: Drilled = isEtcd(plan)
    ? { records: [await drillEtcd(session, plan, { snapshot: backup, older })] }
    : await drillNow(session, drillPlan(input, rendering, plan), which, options);
  report(
    options.format,
    { version: 1, drills: records },
    records.flatMap((it) => describe(name, it)),
  );
  if (unstored)
    progress(`The record is not in the store yet, and the next drill tries again: ${unstored}`);
  const isNo = (record: DrillRecord): boolean =>
    record.outcome === 'failed' || missedObjectives(record, record.objectives).length > 0;
  if (records.some(isNo)) process.exitCode = ANSWER_IS_NO;
}
