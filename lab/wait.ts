import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../src/kube/errors.ts';

/** Polls until `check` gives something truthy. A check that throws is tried again. */
export async function waitFor<T>(
  what: string,
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 25 } = {},
): Promise<Exclude<NonNullable<T>, false>> {
  const deadline = performance.now() + timeoutMs;
  let failure = '';
  while (performance.now() < deadline) {
    try {
      const result = await check();
      if (result) return result as Exclude<NonNullable<T>, false>;
    } catch (error) {
      failure = `: ${messageOf(error)}`;
    }
    await delay(intervalMs);
  }
  throw new Error(`gave up waiting for ${what}${failure}`);
}

/** Runs `action` on every item, `width` at a time. */
export async function inParallel<T>(
  items: Iterable<T>,
  width: number,
  action: (item: T) => Promise<unknown>,
): Promise<void> {
  const remaining = [...items].values();
  const worker = async (): Promise<void> => {
    for (const item of remaining) await action(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
