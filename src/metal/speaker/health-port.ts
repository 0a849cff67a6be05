import { get } from 'node:http';

/** What a node's kube-proxy says about one Service. `silent` is no kube-proxy, or a slow one. */
export type Forwarding = 'yes' | 'no' | 'silent';

const timeout = 500;

export function askHealthPort(
  host: string | undefined,
  port: number | undefined,
): Promise<Forwarding> {
  if (!host || !port) return Promise.resolve('silent');
  return new Promise((resolve) => {
    const request = get({ host, port, path: '/healthz', agent: false, timeout }, (response) => {
      response.on('error', () => undefined).resume();
      resolve(response.statusCode === 200 ? 'yes' : 'no');
    });
    request.on('timeout', () => request.destroy()).on('error', () => resolve('silent'));
  });
}
