// One page that runs no script and loads nothing.
import { createHash } from 'node:crypto';
import type { Evidence } from '../../operations/evidence/format';
import { printable } from '../../review/format/escape';
import {
  anchorOf,
  type Block,
  type Inline,
  type Line,
  shownTime,
  type Section,
  SIGNS,
  type Table,
} from './blocks';
import { outlineOf } from './outline';
import { figuresOf } from './plots';
import { STYLE } from './style';

const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`,
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

function escape(text: string): string {
  return printable(text).replace(/[&<>"]/g, (special) => `&#${special.charCodeAt(0)};`);
}

function inline(part: Inline): string {
  if (typeof part === 'string') return escape(part);
  if ('code' in part) return `<code>${escape(part.code)}</code>`;
  if ('time' in part) return `<time>${shownTime(part)}</time>`;
  if ('link' in part) return `<a href="#${escape(part.link)}">${escape(part.text)}</a>`;
  return `<b class="${part.tone}">${SIGNS[part.tone]}&nbsp;${escape(part.text)}</b>`;
}

const line = (parts: Line): string => parts.map(inline).join(' ');

function table({ head, rows, foldedAs }: Table, owner: string): string {
  const labels = head.map(escape);
  const body = rows.map((row) => {
    const cells = row.map(
      (cell, column) => `<td data-label="${labels[column]}">${cell.map(line).join('<br>')}</td>`,
    );
    return `<tr>${cells.join('')}</tr>`;
  });
  return [
    // The table follows it, since a browser would not print what is inside.
    foldedAs ? `<details><summary>${escape(foldedAs)}</summary></details>` : '',
    '<table><thead>',
    foldedAs ? `<tr class="owner"><th colspan="${head.length}">${escape(owner)}</th></tr>` : '',
    `<tr>${labels.map((label) => `<th>${label}</th>`).join('')}</tr></thead><tbody>`,
    ...body,
    '</tbody></table>',
  ].join('\n');
}

function block(item: Block, owner: string, now: string): string {
  if ('heading' in item) return `<h3>${escape(item.heading)}</h3>`;
  if ('paragraph' in item) return `<p>${line(item.paragraph)}</p>`;
  if ('list' in item)
    return `<ul>${item.list.map((each) => `<li>${line(each)}</li>`).join('')}</ul>`;
  if ('head' in item) return table(item, owner);
  const figures = figuresOf(item.plots, now).map(
    ({ title, svg = '', caption }) =>
      `<figure><h3>${escape(title)}</h3>${svg}<figcaption>${line(caption)}</figcaption></figure>`,
  );
  return `<div class="plots">${figures.join('\n')}</div>`;
}

function section({ title, blocks }: Section, now: string): string {
  const isLong = blocks.some((item) => 'plots' in item);
  return [
    `<section id="${anchorOf(title)}"${isLong ? ' class="long"' : ''}>`,
    `<h2>${escape(title)}</h2>`,
    ...blocks.map((item) => block(item, title, now)),
    isLong ? '<nav><a href="#summary">Back to the summary</a></nav></section>' : '</section>',
  ].join('\n');
}

export function asHtml(evidence: Evidence): string {
  const { title, lead, sections } = outlineOf(evidence);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escape(title)}</title>
<style>${STYLE}</style>
</head>
<body>
<h1>${escape(title)}</h1>
<p>${line(lead)}</p>
${sections.map((each) => section(each, evidence.until)).join('\n')}
</body>
</html>`;
}
