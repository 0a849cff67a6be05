import { createHash } from 'node:crypto';

/** Random choices that follow from a seed. */
export class Dice {
  #block: Buffer;
  #used = 0;

  constructor(seed: number) {
    this.#block = Dice.#expand(String(seed));
  }

  static #expand(input: string | Buffer): Buffer {
    return createHash('shake128', { outputLength: 256 }).update(input).digest();
  }

  /** From 0 up to 1, like `Math.random`. */
  next(): number {
    if (this.#used === this.#block.length) {
      this.#block = Dice.#expand(this.#block);
      this.#used = 0;
    }
    this.#used += 4;
    return this.#block.readUInt32LE(this.#used - 4) / 2 ** 32;
  }

  chance(share: number): boolean {
    return this.next() < share;
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<T>(items: readonly [T, ...T[]]): T;
  pick<T>(items: readonly T[]): T | undefined;
  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length)];
  }
}
