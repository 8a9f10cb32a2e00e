import { Console } from 'node:console';

export type Format = 'text' | 'json';

/** The exit code for "it ran, and the answer is no". */
export const ANSWER_IS_NO = 2;

/** The real one. While a command runs, `process.stdout` is standard error. */
export const standardOutput = process.stdout;
let results = console;

/**
 * An environment file runs in this process, and may print at any time, as may its libraries.
 * After this call, only `print` and `standardOutput` reach the scripts that read our output.
 */
export function reserveStandardOutput(): void {
  results = new Console(standardOutput);
  // The Kubernetes client ends a command's output stream, unless that is `process.stdout`.
  standardOutput.end = () => standardOutput;
  Object.defineProperty(process, 'stdout', { get: () => process.stderr });
}

export function print(text: string): void {
  results.log(text);
}

export function progress(line: string): void {
  console.error(line);
}

export function report(format: Format, result: unknown, lines: readonly string[]): void {
  print(format === 'json' ? JSON.stringify(result, null, 2) : lines.join('\n'));
}

export function count(number: number): string {
  return number.toLocaleString('en-US');
}

export function table(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number =>
    Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = rows[0]?.map((_, column) => width(column)) ?? [];
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Columns that do not fit go into a further table below, which repeats the first column. */
export function tablesWithin(width: number, rows: readonly (readonly string[])[]): string[] {
  const firstColumns = (count: number): string[] => table(rows.map((row) => row.slice(0, count)));
  const columns = rows[0]?.length ?? 0;
  let count = columns;
  while (count > 2 && firstColumns(count).some((line) => line.length > width)) count--;
  if (count === columns) return table(rows);
  const rest = rows.map((row) => row.toSpliced(1, count - 1));
  return [...firstColumns(count), '', ...tablesWithin(width, rest)];
}
