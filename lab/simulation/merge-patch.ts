type Fields = Record<string, unknown>;

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function mergeConditions(current: Fields[], patch: Fields[]): unknown[] {
  const byType = new Map<unknown, unknown>(current.map((each) => [each.type, each]));
  for (const each of patch) byType.set(each.type, mergePatch(byType.get(each.type), each));
  return [...byType.values()];
}

/** A JSON merge patch. Of a strategic one it knows only that conditions merge by type. */
export function mergePatch(current: unknown, patch: unknown, strategic = false): unknown {
  if (!isFields(patch)) return patch;
  const merged = new Map(Object.entries(isFields(current) ? current : {}));
  for (const [field, value] of Object.entries(patch)) {
    const old = merged.get(field);
    if (value === null) merged.delete(field);
    else if (strategic && field === 'conditions' && Array.isArray(value)) {
      merged.set(field, mergeConditions((old ?? []) as Fields[], value as Fields[]));
    } else if (value !== undefined) merged.set(field, mergePatch(old, value, strategic));
  }
  return Object.fromEntries(merged);
}
