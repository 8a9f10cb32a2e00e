/** As one argument of a printed command. */
export function shellWord(text: string): string {
  return /^[-\w./:]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
