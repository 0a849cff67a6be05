import type { Api } from './api.ts';
import { createClient } from './client.ts';
import { Credentials } from './credentials.ts';
import type { KubeconfigSource } from './kubeconfig.ts';
import { Transport, type TransportOptions } from './transport.ts';

export interface Connection {
  readonly api: Api;
  readonly transport: Transport;
  readonly credentials: Credentials;
}

/** Reads the kubeconfig. Nothing is sent until the first call. */
export function connect(source: KubeconfigSource, options: TransportOptions): Connection {
  const credentials = new Credentials(source, options.clock);
  const transport = new Transport(credentials, options);
  return { api: createClient(transport), transport, credentials };
}
