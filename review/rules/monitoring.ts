// Whether somebody is still alerted, and as soon as before.
import { allowedBackupAge } from '../../charts/monitoring/monitoring';
import { isSame } from '../../core/diff';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { listAt, textAt, valueAt } from '../../core/path';
import { plural } from '../../core/problem';
import type { Comparison } from '../comparison';
import { type Edit, inWords, type Verdict } from '../edit';
import { baseBackupSchedules } from './backups';

const rulesOf = (object?: Manifest): unknown[] =>
  listAt(object, 'spec.groups').flatMap((group) => listAt(group, 'rules'));

function alertsOf(object?: Manifest): Map<string, unknown> {
  const named = rulesOf(object).map((rule) => [textAt(rule, 'alert') ?? '', rule] as const);
  return new Map(named.filter(([name]) => name !== ''));
}

const backupAge = (alerts: ReadonlyMap<string, unknown>): number =>
  Number(/(\d+) \* 3600$/.exec(textAt(alerts.get('PostgresBackupOld'), 'expr') ?? '')?.[1]);

function verdictOn(comparison: Comparison, edit: Edit): Verdict | undefined {
  const [was, is] = [alertsOf(edit.before), alertsOf(edit.after)];
  const lost = [...was.keys()].filter((alert) => !is.has(alert));
  if (lost.length > 0) {
    return { risk: 'disruption', message: `Nobody is alerted any more by ${inWords(lost)}.` };
  }
  if (!comparison.isDerived(edit)) return undefined;
  const isRelabelled = ([alert, rule]: [string, unknown]): boolean =>
    !isSame(valueAt(rule, 'labels'), valueAt(is.get(alert), 'labels'));
  if ([...was].some(isRelabelled)) {
    const message = 'The alerts get other labels, so Alertmanager may send them to someone else.';
    return { risk: 'not-assessed', message };
  }
  // A schedule has its own verdict, and the default age follows it.
  const schedules = baseBackupSchedules(comparison, edit.title);
  const allowed = schedules.map(({ after }) => textAt(after, 'spec.schedule'));
  const followsSchedule = allowed.some((one) => one && allowedBackupAge(one) === backupAge(is));
  if (backupAge(is) > backupAge(was) && !followsSchedule) {
    const message =
      `If its backups stop, nobody is alerted for ${plural(backupAge(is), 'hour')}, ` +
      `instead of ${backupAge(was)}.`;
    return { risk: 'durability', message };
  }
  return {
    risk: 'safe',
    message: 'Alerts are added or follow the other changes. None is removed.',
  };
}

export function reviewMonitoring(comparison: Comparison): void {
  for (const edit of [KINDS.prometheusRule, KINDS.podMonitor].flatMap((type) =>
    comparison.ofKind(type),
  )) {
    if (!edit.before || edit.unexplained.length === 0 || comparison.isRemoved(edit.title)) continue;
    if (isKind(edit.object, KINDS.podMonitor)) {
      const message = 'Prometheus no longer reads these metrics, so no alert on them can fire.';
      if (!edit.after) edit.reportWhole({ risk: 'disruption', message });
      continue;
    }
    const verdict = verdictOn(comparison, edit);
    if (verdict && edit.after) edit.explain(['spec.groups'], () => verdict);
    else if (verdict) edit.reportWhole(verdict);
  }
}
