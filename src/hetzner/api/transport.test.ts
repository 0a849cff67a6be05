import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { httpTransport } from './transport.ts';

const request = { method: 'POST', path: '/things', authorization: 'Bearer t', body: { a: 1 } };

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const send = httpTransport(`http://127.0.0.1:${server.address().port}/v1/`);
  return { server, send: (signal = new AbortController().signal) => send(request, signal) };
}

it('carries a request, and gives the status, headers and body of any reply', async () => {
  const { send } = await serve(async (incoming, outgoing) => {
    const seen = [incoming.url, incoming.headers.authorization, await text(incoming)];
    outgoing.writeHead(429, { 'RateLimit-Remaining': '0' }).end(JSON.stringify(seen));
  });
  expect(await send()).toMatchObject({
    status: 429,
    headers: { 'ratelimit-remaining': '0' },
    body: ['/v1/things', 'Bearer t', '{"a":1}'],
  });
});

it('follows no redirect', async () => {
  const { send } = await serve((_, outgoing) => outgoing.writeHead(307, { location: '/' }).end());
  expect(await send()).toMatchObject({ status: 307, body: undefined });
});

it('names the cause when no reply comes', async () => {
  const { server, send } = await serve(() => undefined);
  server.close();
  await expect(send()).rejects.toThrow(/No answer from 127.0.0.1:\d+: ECONNREFUSED/);
});

it("ends with the caller's signal", async () => {
  const stop = new AbortController();
  const { send } = await serve(() => stop.abort(new Error('stopping')));
  await expect(send(stop.signal)).rejects.toThrow('stopping');
});
