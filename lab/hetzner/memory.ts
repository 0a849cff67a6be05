import { HetznerError } from '../../src/hetzner/api/errors.ts';
import type { Transport } from '../../src/hetzner/api/transport.ts';
import type { Reply, Request } from './wire.ts';

/** Connects a client to a stand-in without a socket, for tests that bring their own clock. */
export function inMemory(standIn: { handle(request: Request): Reply | undefined }): Transport {
  return (request) => {
    const reply = standIn.handle(JSON.parse(JSON.stringify(request)) as Request);
    if (reply) return Promise.resolve(reply);
    return Promise.reject(new HetznerError(0, 'unreachable', 'No answer from the stand-in'));
  };
}
