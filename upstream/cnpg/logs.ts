// CloudNativePG's pods log one JSON record to a line.

interface LogRecord {
  readonly msg?: string;
  readonly error?: string;
  readonly walName?: string;
  readonly record?: { readonly message?: string; readonly detail?: string };
}

export function parsed(line: string): LogRecord {
  try {
    return { ...(JSON.parse(line) as LogRecord) };
  } catch {
    return { msg: line };
  }
}

/** The words of one of the operator's JSON log lines. */
export function wordsOf(line: string): string {
  const { msg, error, record } = parsed(line);
  return (record ? [record.message, record.detail] : [msg, error]).filter(Boolean).join(': ');
}

export function lastComplaint(log: string): string {
  const lines = log.trim().split('\n');
  return wordsOf(
    lines.findLast((line) => /"level":"error"|FATAL|PANIC/.test(line)) ?? lines.at(-1) ?? '',
  ).slice(0, 400);
}
