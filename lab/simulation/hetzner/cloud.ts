import { HetznerError } from '../../../src/hetzner/api/errors.ts';
import type { ApiReply, Transport } from '../../../src/hetzner/api/transport.ts';
import type { CloudProject } from '../../hetzner/project.ts';
import { Rejection } from '../../hetzner/wire.ts';
import { copy } from '../memory-server.ts';
import type { SimulatedProcess } from '../process.ts';

/** The stand-in's project without the wire. `afterEach` is told of each request that it answers. */
export function simulatedHetzner(
  project: CloudProject,
  process: SimulatedProcess,
  afterEach: (method: string) => void,
): Transport {
  return async (request) => {
    const sent = copy(request);
    const effect = (): ApiReply => {
      try {
        const [status, body] = project.answer(sent);
        return { status, headers: {}, body: copy(body) };
      } finally {
        afterEach(sent.method);
      }
    };
    try {
      return await process.call({
        to: 'hetzner',
        describe: () => `${sent.method} ${sent.path} ${JSON.stringify(sent.body ?? '')}`,
        effect,
        noAnswer: () => new HetznerError(0, 'unreachable', 'No answer'),
        refusal: () => new Rejection(503, 'unavailable', 'try again'),
      });
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      const { status, code, message } = error;
      return { status, headers: {}, body: { error: { code, message } } };
    }
  };
}
