import { afterAll, beforeEach } from 'vitest';
import { openLabs } from '../lab/lab.ts';

beforeEach(({ onTestFailed }) => {
  onTestFailed(() => {
    for (const lab of openLabs()) console.error(lab.recentOutput(/fairlead/, 15));
  });
});

afterAll(() => Promise.all(openLabs().map((lab) => lab.stop())));
