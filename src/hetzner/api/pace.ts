import { sleep, type Clock } from '../../kube/clock.ts';

/** The clock and the two intervals that every other wait is derived from. */
export interface Pace {
  clock: Clock;
  /** Between two looks for drift. */
  syncMs: number;
  /** Before the first look at a running action, and the first retry after a passing fault. */
  pollMs: number;
}

/** The wait after so many earlier attempts: it doubles from `first` up to `most`. */
export function doubling(first: number, attempts: number, most: number): number {
  return Math.min(first * 2 ** attempts, Math.max(first, most));
}

/** Rejects when `signal` aborts. */
export async function pause({ clock }: Pace, ms: number, signal: AbortSignal): Promise<void> {
  await sleep(clock, ms, signal);
  signal.throwIfAborted();
}
