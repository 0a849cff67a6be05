import fc from 'fast-check';
import { expect, it } from 'vitest';
import { assignPriorities } from './priorities.ts';

it.each([
  ['spaces new rules', [undefined, undefined], [10, 20]],
  ['leaves adopted rules alone', [1, 2, 3], [1, 2, 3]],
  ['fits a rule into a gap', [10, undefined, 20], [10, 15, 20]],
  ['moves only what follows when there is no gap', [1, undefined, 2], [1, 12, 22]],
  ['starts again at the top of the range', [50_000, undefined], [1, 2]],
])('%s', (_, current, assigned) => {
  expect(assignPriorities(current)).toEqual(assigned);
});

it("gives rising priorities, never another rule's, and then leaves them", () => {
  const entries = fc
    .uniqueArray(fc.integer({ min: -30, max: 60 }))
    .map((all) => all.map((each) => (each > 0 ? each : undefined)));
  fc.assert(
    fc.property(entries, (current) => {
      const assigned = assignPriorities(current);
      expect(assigned.every((priority, i) => priority > (assigned[i - 1] ?? 0))).toBe(true);
      expect(
        assigned.filter((priority, i) => priority !== current[i] && current.includes(priority)),
      ).toEqual([]);
      expect(assignPriorities(assigned)).toEqual(assigned);
    }),
  );
});
