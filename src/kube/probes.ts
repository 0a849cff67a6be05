import { createServer } from 'node:http';
import type { Registry } from 'prom-client';
import { messageOf } from './errors.ts';
import { listen } from './listen.ts';

export interface ProbeOptions {
  /** `0` turns one off. */
  readonly metricsAddress: string;
  readonly healthAddress: string;
  readonly metrics: Registry;
  /** Why the process is not ready, or nothing when it is. */
  readonly notReady: () => string | undefined;
  readonly signal: AbortSignal;
}

type Route = () => Promise<[status: number, body: string]>;

/** Serves /metrics, /healthz and /readyz. An API outage fails neither probe once caches are full. */
export async function serveProbes(options: ProbeOptions): Promise<void> {
  const { metrics, notReady, signal } = options;
  const servers = new Map<string, Map<string, Route>>();
  const add = (address: string, path: string, route: Route): void => {
    if (address === '0') return;
    servers.set(address, (servers.get(address) ?? new Map<string, Route>()).set(path, route));
  };
  add(options.metricsAddress, '/metrics', async () => [200, await metrics.metrics()]);
  add(options.healthAddress, '/healthz', () => Promise.resolve([200, 'ok\n']));
  add(options.healthAddress, '/readyz', () => {
    const reason = notReady();
    return Promise.resolve(reason === undefined ? [200, 'ok\n'] : [503, `${reason}\n`]);
  });

  for (const [address, routes] of servers) {
    const server = createServer((request, response) => {
      const reply = ([status, body]: [number, string]): void => {
        response.writeHead(status, { 'content-type': metrics.contentType }).end(body);
      };
      const route = routes.get(request.url?.split('?')[0] ?? '');
      if (route) route().then(reply, (error: unknown) => reply([500, messageOf(error)]));
      else reply([404, 'not found\n']);
    });
    await listen(server, address, signal);
  }
}
