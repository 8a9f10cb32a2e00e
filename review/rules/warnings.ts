import { formatProblem } from '../../core/problem';
import type { Comparison } from '../comparison';
import type { Finding } from '../edit';

/** Against a live base there are none, since Pulumi prints the warnings itself. */
export function reviewWarnings({ base, head }: Comparison): Finding[] {
  if (base && !base.facts) return [];
  const known = new Set(base?.facts?.warnings?.map(formatProblem));
  return (head?.facts?.warnings ?? [])
    .filter((warning) => !known.has(formatProblem(warning)))
    .map(({ path, message }) => ({
      risk: 'warning',
      object: path,
      action: 'change',
      message: `${message}.`,
      fields: [],
    }));
}
