// JSON.parse keeps the last of two equal keys without a word, and its errors quote the file, which
// may hold a secret. Comments and trailing commas are allowed, since editors write them.
import { getNodeValue, parseTree, printParseErrorCode, visit } from 'jsonc-parser';

const OPTIONS = { allowTrailingComma: true };
const MAX_DEPTH = 200;
const FAULTS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  PropertyNameExpected: 'expected a key in straight double quotes',
  ColonExpected: 'expected ":"',
  CommaExpected: 'expected ","',
  CloseBraceExpected: 'expected "}"',
  CloseBracketExpected: 'expected "]"',
  EndOfFileExpected: 'expected the end of the file',
  UnexpectedEndOfComment: 'this comment has no closing "*/"',
  UnexpectedEndOfString: 'this text has no closing quote on its line',
  InvalidCharacter: 'this text has a tab or another control character; write a tab as \\t',
  InvalidEscapeCharacter: 'this text has a lone backslash; write \\\\',
  InvalidUnicode: 'this text has a lone backslash; write \\\\',
};

const place = (line: number, column: number): string => `line ${line + 1}, column ${column + 1}`;

/** Throws at the first syntax error or repeated key. */
function check(text: string): void {
  // For each map or list that is open, where its keys are.
  const open: Map<string, string>[] = [];
  const enter = (): void => {
    if (open.push(new Map()) > MAX_DEPTH) throw new Error('it is nested too deeply; flatten it');
  };
  const leave = (): void => void open.pop();
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onObjectProperty(key, _offset, _length, line, column) {
        const [first, here] = [open.at(-1)?.get(key), place(line, column)];
        if (first) {
          throw new Error(
            `${here}: ${JSON.stringify(key)} is also at ${first}; rename or remove one`,
          );
        }
        open.at(-1)?.set(key, here);
      },
      onError(code, offset, _length, line, column) {
        const fault =
          FAULTS[printParseErrorCode(code)] ??
          'expected a value; text needs straight double quotes';
        const end = offset < text.length ? '' : ', but the file ends';
        throw new Error(`${place(line, column)}: ${fault}${end}`);
      },
    },
    OPTIONS,
  );
}

export function readJson(text: string): unknown {
  if (!text.trim()) throw new Error('it is empty; write an environment into it');
  check(text);
  // Unlike `parse`, these keep "__proto__" as a key, which a later check refuses.
  const tree = parseTree(text, [], OPTIONS);
  return tree && getNodeValue(tree);
}
