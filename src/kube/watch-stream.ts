import type { WatchEvent } from './api.ts';
import { ApiError } from './errors.ts';

interface ErrorEvent {
  type: 'ERROR';
  object: {
    code?: number;
    reason?: string;
    message?: string;
    details?: { retryAfterSeconds?: number };
  };
}

/** Splits a watch's text into events. A last line that was cut off is not an event. */
export async function* parseWatchStream<T>(
  chunks: AsyncIterable<string>,
): AsyncIterable<WatchEvent<T>> {
  let partial = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = partial + (lines[0] ?? '');
    partial = lines.pop() ?? '';
    for (const line of lines) {
      if (line.trim() === '') continue;
      const event = JSON.parse(line) as WatchEvent<T> | ErrorEvent;
      if (event.type === 'ERROR') {
        const { code = 500, reason = '', message = 'the watch failed', details } = event.object;
        throw new ApiError(code, reason, message, (details?.retryAfterSeconds ?? 0) * 1000);
      }
      yield event;
    }
  }
}
