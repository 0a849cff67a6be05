import { request } from 'undici';
import { HetznerError } from './errors.ts';

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  authorization: string;
  body?: unknown;
}

export interface ApiReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body?: unknown;
}

/** Carries one request. Rejects with a HetznerError of status 0 when no reply comes. */
export type Transport = (request: ApiRequest, signal: AbortSignal) => Promise<ApiReply>;

const timeoutMs = 30_000;

function parseBody(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // An empty reply, or a gateway's error page: the status says enough.
    return undefined;
  }
}

export function httpTransport(endpoint: string): Transport {
  const base = endpoint.replace(/\/+$/, '');
  return async ({ method, path, authorization, body }, signal) => {
    try {
      const reply = await request(base + path, {
        method,
        headers: { authorization, 'content-type': 'application/json', 'user-agent': 'fairlead' },
        body: body === undefined ? undefined : JSON.stringify(body),
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
        signal,
      });
      const text = await reply.body.text();
      return { status: reply.statusCode, headers: reply.headers, body: parseBody(text) };
    } catch (error) {
      signal.throwIfAborted();
      const cause = (error as NodeJS.ErrnoException).code ?? 'connection failed';
      throw new HetznerError(0, 'unreachable', `No answer from ${new URL(base).host}: ${cause}`);
    }
  };
}
