import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or UTF-16 with a byte-order mark, as Windows tools save it. */
export function decode(bytes: Buffer): string {
  const text = legacyHookDecode(bytes);
  if (text.includes('\0')) {
    throw new Error('it has NUL bytes, as UTF-16 without a byte-order mark does; save it as UTF-8');
  }
  if (text.includes('\uFFFD')) {
    throw new Error(
      'it is neither UTF-8 nor UTF-16, or an earlier conversion left U+FFFD in it; ' +
        'correct that character and save it as UTF-8',
    );
  }
  return text;
}
