/** By the first `parts` numbers. An `Intl` collator would do, but takes long to start. */
export function compareVersions(one: string, other: string, parts = 3): number {
  const numbers = (version: string): number[] => version.split(/[.-]/, parts).map(Number);
  const others = numbers(other);
  return (
    numbers(one)
      .map((number, at) => number - (others[at] ?? 0))
      .find(Boolean) ?? 0
  );
}
