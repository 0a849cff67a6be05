import { invalid } from './wire.ts';

interface Listed {
  name: string;
  labels?: Record<string, string>;
}

function matches(item: Listed, query: URLSearchParams): boolean {
  if (query.has('name') && query.get('name') !== item.name) return false;
  const terms = query.get('label_selector')?.split(',') ?? [];
  return terms.every((term) => {
    const [, key, value] = /^([\w./-]+)(?:==?([\w.-]*))?$/.exec(term) ?? [];
    if (key === undefined) throw invalid(`the stand-in cannot read the selector ${term}`);
    return value === undefined ? item.labels?.[key] !== undefined : item.labels?.[key] === value;
  });
}

/** One page of a filtered list, under the key that the API uses for it. */
export function listPage<T extends Listed>(
  key: string,
  items: Iterable<T>,
  query: URLSearchParams,
  render: (item: T) => object,
): object {
  const found = [...items].filter((item) => matches(item, query));
  const page = Math.max(1, Number(query.get('page') ?? 1));
  const size = Math.min(50, Number(query.get('per_page') ?? 25));
  const last = Math.max(1, Math.ceil(found.length / size));
  return {
    [key]: found.slice((page - 1) * size, page * size).map(render),
    meta: {
      pagination: {
        page,
        per_page: size,
        previous_page: page > 1 ? page - 1 : null,
        next_page: page < last ? page + 1 : null,
        last_page: last,
        total_entries: found.length,
      },
    },
  };
}
