// Helpers for writing checks of settings.
import { formatProblem, type Problem } from '../../core/problem';

export function refuseIf(condition: unknown, path: string, message: string): Problem[] {
  return condition ? [{ path, message }] : [];
}

export function warnIf(condition: unknown, path: string, message: string): Problem[] {
  return condition ? [{ path, message, warning: true }] : [];
}

export function withoutRepeats(problems: readonly Problem[]): Problem[] {
  return [...new Map(problems.map((problem) => [formatProblem(problem), problem])).values()];
}
