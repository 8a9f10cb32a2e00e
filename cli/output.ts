export type Format = 'text' | 'json';

/** The exit code for "it ran, and the answer is no". */
export const ANSWER_IS_NO = 2;

export function progress(line: string): void {
  console.error(line);
}

export function report(format: Format, result: unknown, lines: readonly string[]): void {
  console.log(format === 'json' ? JSON.stringify(result, null, 2) : lines.join('\n'));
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
