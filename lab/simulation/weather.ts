import type { Dice } from './dice.ts';

/** How bad a run is. Each is a share of calls and watch events. */
export interface Climate {
  /** Held up for seconds. */
  readonly slow: number;
  /** Refused, dropped, duplicated, or left without a reply. */
  readonly faulty: number;
  /** The last thing that their process does. */
  readonly fatal: number;
}

const mishaps = ['refused', 'dropped', 'duplicated', 'reply lost'] as const;
export type Mishap = (typeof mishaps)[number];

export const longestDelayMs = 4000;

/** Decides what happens to each message. */
export class Weather {
  /** Servers that nobody can reach. */
  readonly down = new Set<string>();

  constructor(
    private readonly dice: Dice,
    private climate: Climate,
  ) {}

  clear(): void {
    this.climate = { slow: 0, faulty: 0, fatal: 0 };
    this.down.clear();
  }

  delayMs(): number {
    return this.dice.next() * (this.dice.chance(this.climate.slow) ? longestDelayMs : 10);
  }

  strikes(): boolean {
    return this.dice.chance(this.climate.faulty);
  }

  kills(): boolean {
    return this.dice.chance(this.climate.fatal);
  }

  mishap(server: string): Mishap | undefined {
    if (this.down.has(server)) return 'dropped';
    return this.strikes() ? this.dice.pick(mishaps) : undefined;
  }
}
