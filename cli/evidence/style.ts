export const COLOURS = {
  good: '#1a7f37',
  partial: '#8a5a00',
  bad: '#c0212f',
  unknown: '#6639ba',
  stored: '#2f6fb5',
  quiet: '#57606a',
} as const;

export const STYLE = `
html { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff; }
body { max-width: 74rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; line-height: 1.2; margin: 1rem 0 0.3rem; }
h2 { font-size: 1.3rem; margin: 2.2rem 0 0.5rem; padding-top: 0.7rem; border-top: 2px solid; }
h3 { font-size: 1rem; margin: 1.3rem 0 0.3rem; }
h2, h3, h3 + p, details { break-after: avoid; }
p, ul { margin: 0.4rem 0; }
ul { padding-left: 1.2rem; }
a, summary { color: #0b57b0; }
nav { margin-top: 1rem; }
summary { cursor: pointer; padding: 0.3rem 0; }
code { font: 0.92em ui-monospace, monospace; }
time { white-space: nowrap; }
b { font-weight: 600; }
p b { display: inline-block; margin-right: 0.8em; }
.good { color: ${COLOURS.good}; }
.partial { color: ${COLOURS.partial}; }
.bad { color: ${COLOURS.bad}; }
.unknown { color: ${COLOURS.unknown}; }
table { width: 100%; border-collapse: collapse; font-size: 0.87rem; }
th, td { padding: 0.35em 1em 0.35em 0; text-align: left; vertical-align: top; }
th, td::before, figcaption { color: ${COLOURS.quiet}; }
th { font-weight: 600; vertical-align: bottom; overflow-wrap: normal; }
td { min-width: 8.5em; }
td[data-label='Backup'], td[data-label='Point reached'] { min-width: 10em; }
td[data-label='Findings'] { min-width: 13.5em; }
td[data-label='Checks'], td[data-label='What failed'], td[data-label='Request'] { width: 36%; }
tr { border-bottom: 1px solid #d0d7de; break-inside: avoid; }
.plots { display: grid; grid-template-columns: 1fr 1fr; gap: 0 2rem; break-inside: avoid; }
figure { margin: 0; min-width: 0; }
figcaption { font-size: 0.87rem; }
svg { display: block; width: 100%; max-width: 34rem; height: auto; overflow: visible; }

@media screen {
  details:not([open]) + table, .owner { display: none; }
}
@media screen and (max-width: 62rem) {
  table, tbody, tr, td { display: block; }
  thead, td:empty { display: none; }
  tr { padding: 0.5em 0; }
  td, td[data-label] { position: relative; width: auto; min-width: 0; padding: 0.1em 0 0.1em 8.5em; }
  td::before { content: attr(data-label); float: left; width: 8em; margin-left: -8.5em; }
  td::after { content: ''; display: block; clear: left; }
}
@media screen and (max-width: 44rem) {
  .plots { grid-template-columns: 1fr; }
  #summary td:is([data-label='Last drill'], [data-label^='Re']) { display: none; }
}
@page {
  margin: 14mm 12mm;
  @bottom-right { content: counter(page) ' / ' counter(pages); font: 8pt system-ui, sans-serif; }
}
@media print {
  html { font-size: 8.5pt; }
  body { padding: 0; }
  table { font-size: 7pt; }
  details, nav { display: none; }
  a { color: inherit; text-decoration: none; }
  .owner { border: 0; }
  section:not(.long, #summary) { break-inside: avoid; }
  .long { break-before: page; }
}
`;
