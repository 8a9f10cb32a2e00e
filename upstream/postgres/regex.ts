// The syntax of PostgreSQL's regular expressions, which is not JavaScript's.

const CLASSES =
  /^(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)$/;
const ESCAPE = String.raw`\\(?:c.|u\p{AHex}{4}|U\p{AHex}{8}|x\p{AHex}+|[0-7]{1,3}|.)?`;
const MEMBER = String.raw`\[:.*?(?::\]|$)|\[\..*?(?:\.\]|$)|\[=.*?(?:=\]|$)|${ESCAPE}|.`;
const PIECE = String.raw`\(\?#[^)]*\)?|\(\?(?:<?[=!]|:)?|\[\[:[<>]:\]\]|\[\^?|(?:[*+?]|\{\d[^}]*\}?)\??|${ESCAPE}|.`;
const MOST_REPEATS = 255;

const isCharacterEscape = (escape: string): boolean =>
  /^\\([^A-Za-z89]|[abBefnrtv]$|[cuUx].)/su.test(escape);

const ESCAPED = { a: 7, b: 8, B: 92, e: 27, f: 12, n: 10, r: 13, t: 9, v: 11 };

/** Undefined for what is not worked out here, such as a collating element. */
function codeOf(member: string): number | undefined {
  if (/^\\[0-7]/.test(member)) return parseInt(member.slice(1), 8);
  if (/^\\[uUx]./.test(member)) return parseInt(member.slice(2), 16);
  const named = Object.entries(ESCAPED).find(([letter]) => member === `\\${letter}`);
  return named?.[1] ?? /^\\?(.)$/su.exec(member)?.[1]?.codePointAt(0);
}

function memberFault(member: string, major: number): string | undefined {
  if (member.startsWith('[:')) {
    const name = member.slice(2, -2);
    return CLASSES.test(name) || (name === 'word' && major >= 14) ? undefined : 'an unknown class';
  }
  const isClass = (major >= 14 ? /^\\[dswDSW]$/ : /^\\[dsw]$/).test(member);
  const isKnown = isClass || (isCharacterEscape(member) && !/^\\[1-9]$/.test(member));
  return member.startsWith('\\') && !isKnown ? 'an unknown escape' : undefined;
}

/** Of what stands between "[" and "]". */
function bracketFault(members: readonly string[], major: number): string | undefined {
  const isDash = (at: number): boolean => members[at] === '-' && at > 0 && at < members.length - 1;
  for (let at = 0; at < members.length; at++) {
    if (isDash(at)) return 'a range without a start';
    if (!isDash(at + 1)) continue;
    const ends = [members[at] ?? '', members[(at += 2)] ?? ''];
    const [low = 0, high = Infinity] = ends.map(codeOf);
    if (low > high || ends.some((end) => /^(\[[:=]|\\[dsw]$)/i.test(end))) return 'a wrong range';
  }
  return members.map((member) => memberFault(member, major)).find(Boolean);
}

function boundFault(bound: string): string | undefined {
  const [, least, most] = /^\{(\d+)(?:,(\d*))?\}/.exec(bound) ?? [];
  if (least === undefined) return 'a count that is not like {2} or {2,5}';
  const [low, high] = [Number(least), Number(most || least)];
  return low > high || high > MOST_REPEATS
    ? `a count that is out of order or above ${MOST_REPEATS}`
    : undefined;
}

function syntaxFault(pattern: string, major: number): string | undefined {
  let position = 0;
  const reader = (source: string): (() => string | undefined) => {
    const expression = new RegExp(source, 'suy');
    return () => {
      expression.lastIndex = position;
      const found = expression.exec(pattern)?.[0];
      position += found?.length ?? 0;
      return found;
    };
  };
  const [nextPiece, nextMember] = [reader(PIECE), reader(MEMBER)];
  const open: { looksAround: boolean; inLookaround: boolean; number?: number }[] = [];
  const closed = new Set<number | undefined>();
  let groups = 0;
  let canRepeat = false;
  for (let piece = nextPiece(); piece !== undefined; piece = nextPiece()) {
    if (piece.startsWith('(?#')) continue;
    const inLookaround = open.at(-1)?.inLookaround ?? false;
    const reference = Number(/^\\([1-9]\d*)$/.exec(piece)?.[1]);
    let fault: string | undefined;
    let isAtom = true;
    if (/^([*+?]|\{\d)/.test(piece)) {
      if (!canRepeat) return 'a "*", "+", "?" or count with nothing to repeat';
      fault = piece.startsWith('{') ? boundFault(piece) : undefined;
      isAtom = false;
    } else if (piece.startsWith('(')) {
      if (piece === '(?') return 'a kind of group that PostgreSQL lacks';
      const looksAround = /[=!]/.test(piece);
      const number = piece === '(' && !inLookaround ? ++groups : undefined;
      open.push({ looksAround, inLookaround: inLookaround || looksAround, number });
      isAtom = false;
    } else if (piece === ')') {
      const group = open.pop();
      if (!group) return 'a ")" without its "("';
      closed.add(group.number);
      isAtom = !group.looksAround;
    } else if (/^([|^$]|\\[AZmMyY]|\[\[.*)$/.test(piece)) {
      isAtom = false;
    } else if (piece.startsWith('[')) {
      const members: string[] = [];
      for (let member = nextMember(); member !== ']' || !members.length; member = nextMember()) {
        if (member === undefined) return 'a "[" without its "]"';
        members.push(member);
      }
      fault = bracketFault(members, major);
    } else if (reference <= Math.max(9, groups)) {
      if (inLookaround || !closed.has(reference)) return 'a back reference to no group';
    } else if (piece.startsWith('\\') && !isCharacterEscape(piece) && !/^\\[dsw]$/i.test(piece)) {
      return 'an unknown escape';
    }
    if (fault) return fault;
    canRepeat = isAtom;
  }
  return open.length > 0 ? 'a "(" without its ")"' : undefined;
}

/** What keeps it from compiling. One that asks for another syntax, as `(?x)` does, passes. */
export function regexFault(pattern: string, major: number): string | undefined {
  if (pattern.startsWith('***=')) return undefined;
  const [start = '', options = ''] =
    /^(?:\*\*\*:)?(?:\(\?([bceimnpqstwx]+)\))?/.exec(pattern) ?? [];
  if (/[beqx]/.test(options)) return undefined;
  // "\18" is no back reference, but the character "\01" and an 8.
  return syntaxFault(pattern.slice(start.length).replace(/\\([1-7][89])/g, '\\0$1'), major);
}
