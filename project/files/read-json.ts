// JSON.parse keeps the last of two equal keys without a word, and its errors quote the file, which
// may hold a secret. This reader also takes comments and trailing commas, as editors write them.

const GAP = /(?:\s+|\/\/[^\n\r]*|\/\*[^]*?\*\/)/y;
const STRING = /"[^"\\\n\r]*(?:\\.[^"\\\n\r]*)*"/y;
const WORD = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null/y;
const MAX_DEPTH = 200;

export function readJson(text: string): unknown {
  let at = 0;
  const place = (offset: number): string => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  };
  const fail = (fault: string, offset = at): never => {
    throw new SyntaxError(`${place(offset)}: ${fault}`);
  };
  const expected = (what: string): never =>
    fail(`expected ${what}${at < text.length ? '' : ', but the file ends'}`);
  const match = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  const next = (): string | undefined => {
    while (match(GAP));
    return text[at];
  };
  const skip = (mark: string): boolean => next() === mark && ++at > 0;

  const string = (): string => {
    const start = at;
    const token = match(STRING) ?? fail('this text has no closing quote on its line');
    try {
      return JSON.parse(token) as string;
    } catch {
      return fail('this text has a tab or a lone backslash; write \\t or \\\\', start);
    }
  };
  const items = (end: string, item: () => void): void => {
    while (!skip(end)) {
      item();
      if (!skip(',') && next() !== end) expected(`"," or "${end}"`);
    }
  };
  const map = (depth: number): unknown => {
    const offsets = new Map<string, number>();
    const entries: [string, unknown][] = [];
    items('}', () => {
      if (next() !== '"') expected('a key in straight double quotes');
      const start = at;
      const key = string();
      const first = offsets.get(key);
      if (first !== undefined) {
        fail(`${JSON.stringify(key)} is also at ${place(first)}; rename or remove one`, start);
      }
      offsets.set(key, start);
      if (!skip(':')) expected('":"');
      entries.push([key, value(depth)]);
    });
    return Object.fromEntries(entries);
  };
  const value = (depth: number): unknown => {
    if (depth > MAX_DEPTH) fail('is nested too deeply; flatten it');
    if (skip('{')) return map(depth + 1);
    if (next() === '"') return string();
    if (!skip('[')) {
      return JSON.parse(match(WORD) ?? expected('a value; text needs straight double quotes'));
    }
    const list: unknown[] = [];
    items(']', () => list.push(value(depth + 1)));
    return list;
  };

  if (next() === undefined) throw new SyntaxError('it is empty; write an environment into it');
  const result = value(0);
  return next() === undefined ? result : expected('the end of the file');
}
