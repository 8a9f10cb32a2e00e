// PostgreSQL's arithmetic for naming WAL.

const hex = (value: bigint | number): string => value.toString(16).toUpperCase().padStart(8, '0');
const segmentsPerLog = (segmentBytes: number): number => 2 ** 32 / segmentBytes;

export function parseLsn(lsn: string): bigint {
  const [high, low] = lsn.split('/');
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

/** Segments are numbered from the start of WAL, whatever their timeline. */
export function segmentAt(lsn: bigint, segmentBytes: number): number {
  return Number(lsn / BigInt(segmentBytes));
}

export function segmentName(timeline: number, segment: number, segmentBytes: number): string {
  const perLog = segmentsPerLog(segmentBytes);
  return hex(timeline) + hex(Math.floor(segment / perLog)) + hex(segment % perLog);
}

export function segmentNumber(name: string, segmentBytes: number): number {
  return (
    parseInt(name.slice(8, 16), 16) * segmentsPerLog(segmentBytes) + parseInt(name.slice(16), 16)
  );
}

export function timelineOf(name: string): number {
  return parseInt(name.slice(0, 8), 16);
}

export interface Fork {
  /** The timeline that ends here. */
  readonly timeline: number;
  readonly lsn: bigint;
}

/** The ancestors that a timeline's history file lists, oldest first. */
export function parseTimelineHistory(text: string): Fork[] {
  return [...text.matchAll(/^\s*(\d+)\s+([0-9A-F]+\/[0-9A-F]+)/gim)].map(
    ([, timeline, lsn = '']) => ({
      timeline: Number(timeline),
      lsn: parseLsn(lsn),
    }),
  );
}

export function formatLsn(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`.toUpperCase();
}
