import type { LabCluster } from '../cluster/cluster.ts';
import { startDaemon, type Daemon, type Place } from '../cluster/fairlead.ts';
import { addNode } from '../cluster/kubelet.ts';
import type { Process } from '../process.ts';
import { Bird } from './bird.ts';
import { Host } from './host.ts';
import { nodeAddress, podRange, routerAddress, type Router } from './router.ts';

/** A machine with the real kube-proxy, BIRD and a speaker. */
export interface LabNode {
  readonly name: string;
  readonly number: number;
  readonly address: string;
  readonly host: Host;
  readonly place: Place;
  readonly kubeProxy: Process;
  readonly bird: Bird;
  readonly speaker: Daemon;
}

export async function startNode(
  cluster: LabCluster,
  router: Router,
  { number, of, speakerArgs = [] }: { number: number; of: number; speakerArgs?: readonly string[] },
): Promise<LabNode> {
  const name = `node${number}`;
  const address = nodeAddress(number);
  const host = await Host.create(cluster.lab, name);
  const place = await host.joinManagement();
  await host.plug('eth0', `${address}/24`, router.host, 'lan');
  await host.addBridge('pods', `10.240.${number}.1/24`);
  const others = Array.from({ length: of }, (_, index) => index + 1).filter(
    (each) => each !== number,
  );
  await host.ip(
    `route add default via ${routerAddress}`,
    ...others.map((other) => `route add 10.240.${other}.0/24 via ${nodeAddress(other)}`),
  );
  await host.sysctl({ 'net.ipv4.ip_forward': 1 });
  await addNode(cluster, { name, address });

  const kubeProxy = host.spawn('kube-proxy', [
    'kube-proxy',
    `--kubeconfig=${cluster.kubeconfig}`,
    `--hostname-override=${name}`,
    '--proxy-mode=nftables',
    `--cluster-cidr=${podRange}`,
    '--iptables-min-sync-period=1ms',
    // These would change settings that all namespaces share.
    '--conntrack-max-per-core=0',
    '--conntrack-tcp-timeout-established=0',
    '--conntrack-tcp-timeout-close-wait=0',
    '--oom-score-adj=0',
  ]);
  const bird = new Bird(host);
  const speaker = await startDaemon(cluster, 'speaker', {
    place,
    args: [
      `--node-name=${name}`,
      `--bird-config=${bird.config}`,
      `--bird-socket=${bird.socket}`,
      ...speakerArgs,
    ],
  });
  await bird.start();
  return { name, number, address, host, place, kubeProxy, bird, speaker };
}
