import { setMaxListeners } from 'node:events';

export function whenAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener('abort', () => resolve(), { once: true });
  });
}

/**
 * A controller that also aborts with `parent`. Abort it when done, which unhooks it:
 * `AbortSignal.any` leaks on a long-lived parent under Node.js 20.
 */
export function childController(parent: AbortSignal): AbortController {
  const child = new AbortController();
  setMaxListeners(0, parent, child.signal);
  if (parent.aborted) child.abort(parent.reason);
  else parent.addEventListener('abort', () => child.abort(parent.reason), { signal: child.signal });
  return child;
}
