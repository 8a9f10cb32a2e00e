// Controls, bidirectional and other invisible marks, line separators and halves of a pair.
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

/** GitHub's parser gives up on very long delimiters, so longer runs are spelt out instead. */
const LONGEST_BACKTICK_RUN = 16;
const LONG_RUN = new RegExp(`\`{${LONGEST_BACKTICK_RUN + 1},}`, 'g');

const PLAIN_WORD = /^[\p{L}\p{N}]+(?:[-'][\p{L}\p{N}]+)*$|^\d+(?:\.\d+)+$/u;
const ISSUE_OR_COMMIT = /\bgh-\d|\b[0-9a-f]{7,}\b/i;
const WORD_OR_COMMAND = /`[^`]+`[.,;:]?(?!\S)|\S+/g;
const WORD_IN_PUNCTUATION = /^([("']{0,2})(.+?)([)"']{0,2}[.,;:?]?)$/su;

function spell(character: string): string {
  if (character === '\n') return '\\n';
  if (character === '\t') return '\\t';
  return `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;
}

/** One line that a terminal shows as it is. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, spell);
}

function quotable(text: string): string {
  return printable(text).replace(LONG_RUN, (run) => spell('`').repeat(run.length));
}

function backticksAround(text: string, least: number): string {
  const runs = text.match(/`+/g) ?? [];
  return '`'.repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), least));
}

export function codeSpan(text: string): string {
  const content = quotable(text) || ' ';
  const ticks = backticksAround(content, 1);
  const padding = /^[` ]|[` ]$/.test(content) ? ' ' : '';
  return `${ticks}${padding}${content}${padding}${ticks}`;
}

export function codeBlock(language: string, lines: readonly string[]): string {
  const content = lines.map(quotable).join('\n');
  const fence = backticksAround(content, 3);
  return `${fence}${language}\n${content}\n${fence}`;
}

/**
 * A sentence for the middle of a Markdown line. Every word that is not plainly a word becomes code:
 * GitHub finds mentions, references and links after parsing, so a backslash would not stop them.
 */
export function prose(text: string): string {
  const words = text.match(WORD_OR_COMMAND) ?? [];
  return words
    .map((word) => {
      const [, opening = '', core = word, closing = ''] = WORD_IN_PUNCTUATION.exec(word) ?? [];
      const plain = PLAIN_WORD.test(core) && !ISSUE_OR_COMMIT.test(core);
      return `${opening}${plain ? core : codeSpan(core.replace(/^`([^`]+)`$/, '$1'))}${closing}`;
    })
    .join(' ');
}
