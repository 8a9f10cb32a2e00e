/** For long lists of names, which are easier to read as text. */
export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}
