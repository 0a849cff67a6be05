import { connect, createServer, type Socket } from 'node:net';
import { managementAddress } from '../sandbox.ts';
import type { LabCluster } from './cluster.ts';

/** A faulty network in front of an API server. */
export class Relay {
  /** `refuse` resets new connections, and `swallow` takes them and says nothing. */
  mode: 'pass' | 'refuse' | 'swallow' = 'pass';
  /** Added to everything that the server sends. */
  delayMs = 0;
  readonly server: string;
  readonly #links = new Set<{ client: Socket; dead: boolean }>();

  private constructor(
    private readonly cluster: LabCluster,
    port: number,
  ) {
    this.server = `https://${managementAddress}:${port}`;
  }

  static async start(cluster: LabCluster): Promise<Relay> {
    const port = cluster.lab.port();
    const relay = new Relay(cluster, port);
    const listener = createServer({ noDelay: true }, (client) => relay.#accept(client));
    await new Promise<void>((resolve) => listener.listen(port, managementAddress, resolve));
    cluster.lab.onStop(() => {
      listener.close();
      relay.cut();
    });
    return relay;
  }

  /** An administrator's kubeconfig that goes through the relay. */
  get kubeconfig(): string {
    const user = { token: this.cluster.controlPlane.adminToken };
    return this.cluster.writeKubeconfig(`relay-${new URL(this.server).port}`, user, this.server);
  }

  /** Resets the connections that are open. */
  cut(): void {
    for (const { client } of this.#links) client.destroy();
  }

  /** The connections that are open stay open, but nothing crosses them again. */
  blackhole(): void {
    for (const link of this.#links) link.dead = true;
  }

  #accept(client: Socket): void {
    if (this.mode === 'refuse') {
      client.resetAndDestroy();
      return;
    }
    const link = { client, dead: this.mode === 'swallow' };
    const port = Number(new URL(this.cluster.controlPlane.server).port);
    const upstream = connect({ host: managementAddress, port, noDelay: true });
    this.#links.add(link);
    // A chain keeps the bytes in order when the delay changes.
    let delivered = Promise.resolve();
    const toClient = (action: () => void): void => {
      const due = this.delayMs > 0 && new Promise((resolve) => setTimeout(resolve, this.delayMs));
      delivered = delivered.then(async () => {
        await due;
        if (!link.dead) action();
      });
    };
    client.on('data', (bytes) => link.dead || upstream.write(bytes));
    upstream.on('data', (bytes) => toClient(() => client.write(bytes)));
    upstream.on('close', () => toClient(() => client.end()));
    client.on('close', () => {
      this.#links.delete(link);
      upstream.destroy();
    });
    for (const socket of [client, upstream]) socket.on('error', () => undefined);
  }
}
