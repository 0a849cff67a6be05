const highestPriority = 50_000;
const spacing = 10;

/**
 * Rising priorities for rules that now have the given ones (undefined: a new rule). A rule keeps
 * its number where it can, and others take free numbers with room between them, so that adding one
 * rule seldom moves another.
 */
export function assignPriorities(current: (number | undefined)[]): number[] {
  const used = current.filter((priority) => priority !== undefined).sort((a, b) => a - b);
  let previous = 0;
  const assigned = current.map((priority) => {
    if (priority !== undefined && priority > previous) return (previous = priority);
    let next = used.find((other) => other > previous);
    while (next === previous + 1) {
      previous = next;
      next = used.find((other) => other > previous);
    }
    return (previous += Math.min(spacing, Math.floor(((next ?? Infinity) - previous) / 2)));
  });
  return previous <= highestPriority ? assigned : current.map((_, index) => index + 1);
}
