import { addPod } from '../../lab/cluster/kubelet.ts';
import type { LabNode } from '../../lab/network/node.ts';
import type { Site } from '../../lab/network/site.ts';
import { namespaces } from '../../src/kube/builtin.ts';
import { poolRange, runningAs, type Contender } from './contender.ts';

const namespace = 'metallb-system';

/** MetalLB with its defaults, less the webhook, and its speaker in native BGP mode. */
export async function prepareMetalLb(
  { cluster, peerSpec }: Site,
  node: LabNode,
  { controller, speaker }: { controller: string; speaker?: string },
): Promise<Contender> {
  const { lab } = cluster;
  await cluster.api.create(namespaces, { metadata: { name: namespace } });
  // Each of its processes reads its own Pod at the start.
  await addPod(cluster, { namespace, name: 'metallb', node: node.name, address: node.address });
  const metadata = { namespace, name: 'bench' };
  const apiVersion = 'metallb.io/v1beta1';
  await cluster.apply(
    { apiVersion, kind: 'IPAddressPool', metadata, spec: { addresses: [poolRange] } },
    { apiVersion, kind: 'BGPAdvertisement', metadata, spec: {} },
    { apiVersion: 'metallb.io/v1beta2', kind: 'BGPPeer', metadata, spec: peerSpec },
  );

  const env = { KUBECONFIG: cluster.kubeconfig, METALLB_BGP_TYPE: 'native' };
  const command = (executable: string, flag: string): string[] => [
    executable,
    flag,
    `--namespace=${namespace}`,
    '--pod-name=metallb',
    `--port=${lab.port()}`,
    `--health-probe-port=${lab.port()}`,
  ];
  return {
    column: 'Peer',
    startController() {
      const started = command(controller, '--webhook-mode=disabled');
      return Promise.resolve(runningAs(lab.spawn('peer-controller', started, env)));
    },
    ...(speaker && {
      startSpeaker() {
        const started = command(speaker, `--node-name=${node.name}`);
        return Promise.resolve(runningAs(node.host.spawn('peer-speaker', started, env)));
      },
    }),
  };
}
