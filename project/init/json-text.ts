// Adds to JSON as text. Parsing and printing it would round numbers, drop repeated keys, reorder
// numeric ones and undo the layout.
import { applyEdits, format, modify } from 'jsonc-parser';

export function withEntry(text: string, keys: string[], value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const style = { insertSpaces: indent.startsWith(' '), tabSize: indent.length };
  // Given the style, `modify` would also reformat what else is on the line.
  return modify(text, keys, value, {}).reduce((before, edit) => {
    const after = applyEdits(before, [edit]);
    const added = { offset: edit.offset, length: edit.content.length };
    return applyEdits(after, format(after, added, style));
  }, text);
}
