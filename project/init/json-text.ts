// Adds to JSON as text. Parsing and printing it would round numbers, drop repeated keys, reorder
// numeric ones and undo the layout.
import { applyEdits, format, modify } from 'jsonc-parser';

export function withEntry(text: string, keys: string[], value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const style = { insertSpaces: indent.startsWith(' '), tabSize: indent.length };
  // Given the style, `modify` would also reformat what else is on the line.
  return modify(text, keys, value, {}).reduce((before, edit) => {
    const after = applyEdits(before, [edit]);
    // The first entry of a map also moves its braces.
    const brace = edit.content.startsWith(',') ? 0 : 1;
    const added = { offset: edit.offset - brace, length: edit.content.length + 2 * brace };
    return applyEdits(after, format(after, added, style));
  }, text);
}
