export type Path = readonly PropertyKey[];

export function formatPath(keys: Path): string {
  const parts = keys.map((key) =>
    typeof key === 'string' && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return parts.join('').replace(/^\./, '');
}

export function valueAt(root: unknown, keys: Path): unknown {
  return keys.reduce((value, key) => (value as Record<PropertyKey, unknown> | null)?.[key], root);
}
