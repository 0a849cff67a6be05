/** Remembers since when each of a changing set of things has been true. */
export class Durations {
  private since = new Map<string, number>();

  /** Replaces the set. What was in it before keeps its start. */
  update(keys: string[], now: number): void {
    this.since = new Map(keys.map((key) => [key, this.since.get(key) ?? now]));
  }

  /** How long it has been true; 0 if it is not. */
  of(key: string, now: number): number {
    return now - (this.since.get(key) ?? now);
  }

  get size(): number {
    return this.since.size;
  }
}
