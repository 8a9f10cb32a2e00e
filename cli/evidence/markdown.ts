import type { Evidence } from '../../operations/evidence/format';
import { codeSpan, prose } from '../../review/format/escape';
import { type Block, type Cell, type Inline, type Line, shownTime, SIGNS } from './blocks';
import { outlineOf } from './outline';

function inline(part: Inline): string {
  if (typeof part === 'string') return prose(part);
  if ('code' in part) return codeSpan(part.code);
  if ('time' in part) return shownTime(part);
  if ('link' in part) return `[${prose(part.text)}](#${part.link})`;
  return `${SIGNS[part.tone]} **${prose(part.text)}**`;
}

const line = (parts: Line): string => parts.map(inline).join(' ');

/** A bar ends a cell even in code, and parsers disagree on what a backslash before its own does. */
function cell(content: Cell): string {
  const text = content.map(line).join('<br>');
  return text.replaceAll('\\|', '\\u{5c}|').replaceAll('|', '\\|');
}

function block(item: Block): string[] {
  if ('heading' in item) return [`### ${prose(item.heading)}`];
  if ('paragraph' in item) return [line(item.paragraph)];
  if ('list' in item) return [item.list.map((each) => `- ${line(each)}`).join('\n')];
  if ('plots' in item) return [];
  const rows = [item.head, item.head.map(() => '---'), ...item.rows.map((row) => row.map(cell))];
  return [rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n')];
}

export function asMarkdown(evidence: Evidence): string {
  const { title, lead, sections } = outlineOf(evidence);
  return [
    `# ${prose(title)}`,
    line(lead),
    ...sections.flatMap((section) => [
      `## ${prose(section.title)}`,
      ...section.blocks.flatMap(block),
    ]),
  ].join('\n\n');
}
