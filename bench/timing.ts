import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from './settings.ts';

export class TimedOut extends Error {}

/** When each thing was first seen. Noting the time on arrival keeps polling out of the figures. */
export class Sightings<T = undefined> {
  readonly #seen = new Map<string, { at: number; value: T }>();
  readonly #waiting = new Map<string, () => void>();

  constructor(
    private readonly what: string,
    private readonly patienceMs: number,
  ) {}

  note(key: string, value: T): void {
    if (this.#seen.has(key)) return;
    this.#seen.set(key, { at: performance.now(), value });
    this.#waiting.get(key)?.();
  }

  /** Waits for a sighting, and forgets it so that the next can be told from it. */
  async take(key: string): Promise<{ at: number; value: T }> {
    if (!this.#seen.has(key)) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, this.patienceMs);
        this.#waiting.set(key, () => {
          clearTimeout(timer);
          resolve();
        });
      });
      this.#waiting.delete(key);
    }
    const sighting = this.#seen.get(key);
    if (!sighting) throw new TimedOut(`no ${this.what} after ${this.patienceMs / 1000} s`);
    this.#seen.delete(key);
    return sighting;
  }
}

/** Takes samples one by one. Uneven pauses keep them out of step with any periodic work. */
export async function sample<T>(
  { samples, sampleTime }: Pick<Settings, 'samples' | 'sampleTime'>,
  once: (index: number) => Promise<T>,
): Promise<T[]> {
  const deadline = performance.now() + sampleTime;
  const taken: T[] = [];
  do {
    await sleep(5 + Math.random() * 20);
    taken.push(await once(taken.length));
  } while (taken.length < samples && performance.now() < deadline);
  return taken;
}
