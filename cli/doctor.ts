import { plural } from '../core/problem';
import { type Examination, examine } from '../operations/doctor/examine';
import { formatFinding, oneLine } from '../operations/doctor/finding';
import { connect, load } from './connect';
import { ANSWER_IS_NO, type Format, report } from './output';

function verdict({ findings, unread }: Examination): string {
  if (findings.length > 0) return plural(findings.length, 'finding');
  return unread.length > 0 ? 'no findings, but not all could be checked' : 'nothing is wrong';
}

export async function doctor(env: string, { format }: { format: Format }): Promise<void> {
  const loaded = await load(env);
  const environment = loaded.rendering.environment.name;
  const examination = await examine(await connect(loaded), loaded.rendering);
  const { findings, unread } = examination;
  const healthy = findings.length + unread.length === 0;
  const result = {
    version: 1,
    environment,
    healthy,
    findings: findings.map(({ mayPass = false, ...finding }) => ({ ...finding, mayPass })),
    unread,
  };
  report(format, result, [
    ...findings.map((finding) => `${formatFinding(finding)}\n`),
    ...unread.map(({ kind, why }) => `Not checked: ${kind}: ${oneLine(why)}`),
    `${environment}: ${verdict(examination)}`,
  ]);
  if (!healthy) process.exitCode = findings.length > 0 ? ANSWER_IS_NO : 1;
}
