import { doubling } from './pace.ts';
import type { Pace } from './pace.ts';

interface Entry {
  value: Promise<unknown>;
  until: number;
  reads: number;
}

/** Remembers answers that seldom change. The longer one is needed, the less often it is re-read. */
export class Lookups {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly pace: Pace) {}

  async get<T>(key: string, read: () => Promise<T | undefined>): Promise<T | undefined> {
    const { clock, syncMs } = this.pace;
    const known = this.entries.get(key);
    if (known && known.until > clock.elapsed()) return known.value as Promise<T | undefined>;
    const value = read();
    const entry: Entry = { value, until: Infinity, reads: (known?.reads ?? -1) + 1 };
    this.entries.set(key, entry);
    try {
      // Somebody is probably about to create what is missing.
      const most = ((await value) === undefined ? 40 : 1440) * syncMs;
      entry.until = clock.elapsed() + doubling(syncMs / 2, entry.reads, most);
    } catch (error) {
      entry.until = clock.elapsed();
      entry.reads--;
      throw error;
    }
    return value;
  }

  /** Drops what nobody has asked for since it expired. */
  prune(): void {
    const longAgo = this.pace.clock.elapsed() - 40 * this.pace.syncMs;
    for (const [key, { until }] of this.entries) if (until < longAgo) this.entries.delete(key);
  }
}
