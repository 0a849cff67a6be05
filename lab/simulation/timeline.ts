import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock } from '../../src/kube/clock.ts';

interface Timer {
  readonly due: number;
  readonly action: () => void;
}

const origin = Date.UTC(2030, 0, 1);

/** Virtual time. It jumps from one timer to the next, once everything that can run has run. */
export class Timeline implements Clock {
  /** Latest first. */
  readonly #timers: Timer[] = [];
  #elapsed = 0;

  now(): number {
    return origin + Math.floor(this.#elapsed);
  }

  elapsed(): number {
    return this.#elapsed;
  }

  after(ms: number, action: () => void): () => void {
    const timer = { due: this.#elapsed + Math.max(ms, 1), action };
    this.#timers.splice(this.#timers.findLastIndex(({ due }) => due > timer.due) + 1, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  async advance(ms: number, afterEach: () => void): Promise<void> {
    const end = this.#elapsed + ms;
    for (;;) {
      await nextTurn();
      afterEach();
      const timer = this.#timers.at(-1);
      if (!timer || timer.due > end) break;
      this.#timers.pop();
      this.#elapsed = timer.due;
      timer.action();
    }
    this.#elapsed = end;
  }
}
