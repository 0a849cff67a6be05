import { systemClock } from '../kube/clock.ts';
import type { Reader } from '../targets/provider.ts';
import type { ClusterFlags } from './flags.ts';

/** Access for the commands that only read. Their client refuses to write. */
export async function openReader(flags: ClusterFlags): Promise<Reader & { namespace: string }> {
  const { connect } = await import('../kube/connect.ts');
  const { createLogger } = await import('../kube/log.ts');
  const { api, credentials } = connect(flags, {
    clock: systemClock,
    beforeWrite() {
      throw new Error('this command only reads');
    },
  });
  const { config } = credentials;
  return {
    api,
    clock: systemClock,
    log: createLogger('silent'),
    signal: new AbortController().signal,
    namespace: config.getContextObject(config.currentContext)?.namespace ?? 'default',
  };
}
