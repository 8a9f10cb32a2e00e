// A run reads the same journal many times over, and parsing it is a quarter of a sweep's time.
import type * as storedFile from '../../../project/files/stored-file';

const actual = jest.requireActual<typeof storedFile>('../../../project/files/stored-file');
let last: { text: string; format: unknown; parsed: any } | undefined;

export const { readStored } = actual;

export const parseStored: typeof actual.parseStored = (text, format, where) => {
  if (last?.text !== text || last.format !== format)
    last = { text, format, parsed: actual.parseStored(text, format, where) };
  return last.parsed;
};
