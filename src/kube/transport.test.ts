import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { systemClock } from './clock.ts';
import { UnreachableError } from './errors.ts';
import { Transport } from './transport.ts';

/** A server that gives these replies in turn, and a clock that records waits and skips them. */
async function serve(replies, beforeWrite) {
  const seen = { requests: 0, waits: [] };
  const server = createServer((_, response) => replies[seen.requests++](response));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const access = { server: new URL(`http://127.0.0.1:${server.address().port}`), options: {} };
  const credentials = { access: async () => access, dropIdleConnections() {} };
  const clock = {
    ...systemClock,
    after: (ms, action) => systemClock.after(0 * seen.waits.push(ms), action),
  };
  return { seen, transport: new Transport(credentials, { clock, beforeWrite }) };
}

const busy = (seconds) => (response) =>
  response.writeHead(429, { 'retry-after': seconds }).end('busy');
const post = { method: 'POST', path: '/', body: {} };

it('waits for Retry-After, and tries again', async () => {
  const { seen, transport } = await serve([busy(3), (response) => response.end('"done"')]);
  expect(await transport.json(post)).toBe('done');
  expect(seen.waits).toEqual([3000]);
});

it('leaves a long Retry-After to the caller', async () => {
  const { transport } = await serve([busy(60)]);
  await expect(transport.json(post)).rejects.toMatchObject({ status: 429, retryAfterMs: 60_000 });
});

it.each([
  ['is lost', (response) => response.destroy()],
  ['never comes', () => {}],
])('does not repeat a write whose reply %s', async (_, reply) => {
  const { seen, transport } = await serve([reply]);
  await expect(transport.json({ ...post, silenceMs: 500 })).rejects.toBeInstanceOf(
    UnreachableError,
  );
  expect(seen.requests).toBeLessThanOrEqual(1);
  expect(seen.waits).toEqual([]);
});

it('sends no write that its guard refuses, but still reads', async () => {
  const { seen, transport } = await serve([(response) => response.end('1')], () => {
    throw new Error('not leading');
  });
  await expect(transport.json(post)).rejects.toThrow('not leading');
  expect(await transport.json({ method: 'GET', path: '/' })).toBe(1);
  expect(seen.requests).toBe(1);
});

it('repeats a read that met a connection closed while it was idle', async () => {
  const answer = (text) => (response) => response.end(text);
  const { transport } = await serve([answer('1'), (response) => response.destroy(), answer('2')]);
  expect(await transport.json({ method: 'GET', path: '/' })).toBe(1);
  expect(await transport.json({ method: 'GET', path: '/' })).toBe(2);
});
