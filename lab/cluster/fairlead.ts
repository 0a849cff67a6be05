import path from 'node:path';
import { executable } from '../paths.ts';
import { attempt, type Outcome, type Process, type RunOptions } from '../process.ts';
import { managementAddress } from '../sandbox.ts';
import { waitFor } from '../wait.ts';
import type { LabCluster } from './cluster.ts';
import { labCertificate } from './control-plane.ts';

/** Where a process runs: a command prefix that enters the host, and its management address. */
export interface Place {
  readonly enter: readonly string[];
  readonly managementAddress: string;
}

export interface DaemonOptions {
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly kubeconfig?: string;
  readonly place?: Place;
  /** False returns without waiting for /readyz. */
  readonly wait?: boolean;
}

/** A running Fairlead process. */
export class Daemon {
  constructor(
    readonly process: Process,
    readonly url: string,
  ) {}

  async whenReady(): Promise<void> {
    const settled = async (): Promise<boolean> => {
      if (!this.process.running) return true;
      const response = await fetch(`${this.url}/readyz`);
      if (!response.ok) throw new Error(await response.text());
      return true;
    };
    await waitFor(`${this.process.name} to be ready`, settled, { intervalMs: 50 });
    if (!this.process.running) {
      throw new Error(`${this.process.name} ended:\n${this.process.output()}`);
    }
  }

  stop(signal?: NodeJS.Signals): Promise<void> {
    return this.process.stop(signal);
  }

  async start(extraArgs?: readonly string[]): Promise<void> {
    this.process.launch(extraArgs);
    await this.whenReady();
  }

  async restart(signal?: NodeJS.Signals): Promise<void> {
    await this.stop(signal);
    await this.start();
  }

  async metricsText(): Promise<string> {
    return (await fetch(`${this.url}/metrics`)).text();
  }

  /** The sum of a metric's samples that have these labels. */
  async metric(name: string, labels: Record<string, string> = {}): Promise<number> {
    const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
    return (await this.metricsText())
      .split('\n')
      .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
      .filter((line) => wanted.every((pair) => line.includes(pair)))
      .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))), 0);
  }

  /** Writes to any Kubernetes API since this process started, Leases of an election aside. */
  async writes(): Promise<number> {
    const counts = ['POST', 'PUT', 'PATCH', 'DELETE'].map((method) =>
      this.metric('fairlead_kubernetes_requests_total', { method }),
    );
    return (await Promise.all(counts)).reduce((sum, count) => sum + count, 0);
  }
}

export async function startDaemon(
  cluster: LabCluster,
  command: 'controller' | 'speaker' | 'firewall',
  { args = [], env, kubeconfig = cluster.kubeconfig, place, wait = true }: DaemonOptions,
): Promise<Daemon> {
  const address = `${place?.managementAddress ?? managementAddress}:${cluster.lab.port()}`;
  const started = cluster.lab.spawn(
    `${cluster.name}-fairlead-${command}`,
    [
      ...(place?.enter ?? []),
      process.execPath,
      executable,
      command,
      `--kubeconfig=${kubeconfig}`,
      `--metrics-bind-address=${address}`,
      `--health-probe-bind-address=${address}`,
      ...args,
    ],
    env,
  );
  const daemon = new Daemon(started, `http://${address}`);
  if (wait) await daemon.whenReady();
  return daemon;
}

/** What a webhook configuration needs to reach a controller. */
export interface WebhookEndpoint {
  readonly certDir: string;
  readonly port: number;
  clientConfig(route: string): { url: string; caBundle: string };
}

export async function createWebhookEndpoint({ lab }: LabCluster): Promise<WebhookEndpoint> {
  const port = lab.port();
  const { cert, key } = await labCertificate();
  lab.write(`webhook-${port}/tls.key`, key);
  const certDir = path.dirname(lab.write(`webhook-${port}/tls.crt`, cert));
  const caBundle = Buffer.from(cert).toString('base64');
  return {
    certDir,
    port,
    clientConfig: (route) => ({ url: `https://127.0.0.1:${port}${route}`, caBundle }),
  };
}

export interface ControllerOptions extends DaemonOptions {
  readonly providers: readonly string[];
  readonly clusterName?: string;
  /** Off unless asked for, so that a killed controller's successor need not wait. */
  readonly leaderElect?: boolean;
  readonly webhook?: WebhookEndpoint;
}

export function startController(cluster: LabCluster, options: ControllerOptions): Promise<Daemon> {
  const { providers, clusterName = cluster.name, leaderElect = false, webhook } = options;
  const args = [
    `--provider=${providers.join(',')}`,
    `--cluster-name=${clusterName}`,
    `--leader-elect=${String(leaderElect)}`,
    ...(webhook
      ? [`--webhook-cert-dir=${webhook.certDir}`, `--webhook-bind-port=${webhook.port}`]
      : []),
    ...(options.args ?? []),
  ];
  return startDaemon(cluster, 'controller', { ...options, args });
}

/** Runs one `fairlead` command as the cluster's administrator. */
export function fairlead(
  cluster: LabCluster,
  args: readonly string[],
  options: RunOptions = {},
): Promise<Outcome> {
  const env = { KUBECONFIG: cluster.kubeconfig, ...options.env };
  return attempt([process.execPath, executable, ...args], { ...options, env });
}
