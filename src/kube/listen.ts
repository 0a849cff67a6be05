import type { Server } from 'node:net';
import { messageOf, UsageError } from './errors.ts';

/** Listens on `host:port` or `:port` until `signal` aborts. */
export async function listen(server: Server, address: string, signal: AbortSignal): Promise<void> {
  const [, host, port] = /^(?:\[?(.*?)\]?:)?(\d{1,5})$/.exec(address) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new UsageError(`"${address}" is not an address to listen on; write HOST:PORT or :PORT`);
  }
  await new Promise<void>((resolve, reject) => {
    server.once('error', (error) => {
      reject(new UsageError(`cannot listen on ${address}: ${messageOf(error)}`));
    });
    server.listen({ host: host === '' ? undefined : host, port: Number(port), signal }, resolve);
  });
}
