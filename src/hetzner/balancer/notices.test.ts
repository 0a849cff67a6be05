import { expect, it } from 'vitest';
import { Announcer } from './notices.ts';

it('repeats a lasting warning every 30 minutes, and other notices never', () => {
  let minute = 0;
  const told = [];
  const record = (_, __, reason) => told.push(`${minute} ${reason}`);
  const clock = { elapsed: () => minute * 60_000 };
  const announcer = new Announcer({ normal: record, warning: record }, {}, {}, clock);
  for (; minute <= 70; minute += 10) {
    announcer.notices([
      { level: 'warning', reason: 'Full', message: 'full' },
      { level: 'info', reason: 'Waiting', message: 'waiting' },
    ]);
  }
  expect(told).toEqual(['0 Full', '0 Waiting', '30 Full', '60 Full']);
});
