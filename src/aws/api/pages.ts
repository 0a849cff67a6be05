/** Collects every page. `read` returns one page's items and the token of the next. */
export async function allPages<T>(
  read: (token: string | undefined) => Promise<[T[] | undefined, string | undefined]>,
): Promise<T[]> {
  const all: T[] = [];
  let token: string | undefined;
  do {
    const [items = [], next] = await read(token);
    all.push(...items);
    token = next;
  } while (token);
  return all;
}

/** Splits a list to fit a call's limit. */
export function inBatches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) =>
    items.slice(i * size, (i + 1) * size),
  );
}
