import { expect, it } from 'vitest';
import { remainingLifeMs, withServerTime } from './heartbeat.ts';

const clock = { now: () => Date.parse('2030-01-01T12:00:10Z') };
const lease = (renewTime) => ({
  metadata: { managedFields: [{ time: '2030-01-01T12:00:00Z' }] },
  spec: { renewTime, leaseDurationSeconds: 60 },
});

it.each([
  ['a writer whose clock is an hour behind is alive', '2030-01-01T11:00:00.000000Z', 50_000],
  ['a Lease that was made but never renewed vouches for nothing', undefined, 0],
])('%s', (_, renewTime, lifeMs) => {
  expect(remainingLifeMs(withServerTime(lease(renewTime)), clock)).toBe(lifeMs);
});
