/** Whether following each entry to the one that it is a copy of leads back to `name`. */
export function copiesItself(
  name: string,
  sourceOf: (name: string) => string | undefined,
): boolean {
  const seen = new Set<string>();
  let source = sourceOf(name);
  while (source !== undefined && !seen.has(source)) {
    seen.add(source);
    source = sourceOf(source);
  }
  return seen.has(name);
}
