export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** Doubles with each failure. The jitter keeps many clients from returning at one moment. */
export function backoffDelay({ firstMs, maxMs }: Backoff, failures: number): number {
  const ceiling = Math.min(maxMs, firstMs * 2 ** (failures - 1));
  return ceiling * (0.5 + Math.random() / 2);
}
