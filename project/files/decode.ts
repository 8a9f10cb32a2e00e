/** Windows tools save UTF-16, with or without a byte-order mark. The decoder drops the mark. */
export function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const bigEndian = first === 0xfe || (first === 0 && second !== 0);
  const littleEndian = first === 0xff || (first !== 0 && second === 0);
  const encoding = bigEndian ? 'utf-16be' : littleEndian ? 'utf-16le' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error('it is neither UTF-8 nor UTF-16; save it as UTF-8');
  }
}
