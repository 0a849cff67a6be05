import http from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Clock } from './clock.ts';
import { loadKubeconfig, type KubeconfigSource } from './kubeconfig.ts';

/** Everything that one request needs to reach the API server as us. */
export interface Access {
  readonly server: URL;
  readonly options: RequestOptions;
}

const rereadMs = 10_000;

/** Follows rotated tokens, certificates and kubeconfig files. Ask for `access` on each request. */
export class Credentials {
  #config: KubeConfig;
  #access?: { value: Promise<Access>; readAt: number };
  #pool?: { identity: string; agent: http.Agent };

  constructor(
    private readonly source: KubeconfigSource,
    private readonly clock: Clock,
  ) {
    this.#config = loadKubeconfig(source);
  }

  get config(): KubeConfig {
    return this.#config;
  }

  access(): Promise<Access> {
    if (!this.#access || this.clock.elapsed() - this.#access.readAt > rereadMs) {
      this.#reload({ keepPluginCache: true });
      const value = this.#resolve();
      this.#access = { value, readAt: this.clock.elapsed() };
      value.catch(() => (this.#access = undefined));
    }
    return this.#access.value;
  }

  /** The server refused these credentials, so the next request gets new ones. */
  async reject(refused: Access): Promise<void> {
    if ((await this.#access?.value) !== refused) return;
    this.#reload({ keepPluginCache: false });
    this.#access = undefined;
  }

  /** After one connection went dead, its idle siblings probably have too. */
  dropIdleConnections(): void {
    for (const sockets of Object.values(this.#pool?.agent.freeSockets ?? {})) {
      for (const socket of sockets ?? []) socket.destroy();
    }
  }

  #reload({ keepPluginCache }: { keepPluginCache: boolean }): void {
    try {
      const fresh = loadKubeconfig(this.source);
      if (!keepPluginCache || fresh.exportConfig() !== this.#config.exportConfig()) {
        this.#config = fresh;
      }
    } catch {
      // A file caught in the middle of its rotation: what we have may still work.
    }
  }

  async #resolve(): Promise<Access> {
    const cluster = this.#config.getCurrentCluster();
    const server = new URL(cluster?.server ?? '');
    // Plain HTTP, as from `kubectl proxy`, gets no credentials.
    const options: RequestOptions = server.protocol === 'http:' ? { agent: new http.Agent() } : {};
    if (!options.agent) await this.#config.applyToHTTPSOptions(options);

    const identity = JSON.stringify([cluster, String(options.ca), String(options.cert)]);
    if (this.#pool?.identity !== identity) {
      this.dropIdleConnections();
      // The library builds the right agent for proxies, but one that never reuses a connection.
      const agent = Object.assign(options.agent as http.Agent, {
        keepAlive: true,
        // By default each request builds a name from the certificates, which are fixed for a pool.
        getName: () => server.host,
      });
      this.#pool = { identity, agent };
    }
    const { headers, auth, servername } = options;
    return { server, options: { agent: this.#pool.agent, headers, auth, servername } };
  }
}
