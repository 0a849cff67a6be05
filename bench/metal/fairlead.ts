import { startController } from '../../lab/cluster/fairlead.ts';
import { setPool } from '../../lab/cluster/services.ts';
import type { LabNode } from '../../lab/network/node.ts';
import type { Site } from '../../lab/network/site.ts';
import { poolRange, runningAs, type Contender } from './contender.ts';

export async function prepareFairlead(site: Site, { speaker, bird }: LabNode): Promise<Contender> {
  const { cluster } = site;
  await setPool(cluster, 'bench', { addresses: [poolRange] });
  await site.peer();
  // The administrator's token, as the others have. Rendering the chart is no part of a restart.
  const { kubeconfig } = cluster;
  const { process } = await startController(cluster, { providers: ['metal'], kubeconfig });
  await process.stop();
  return {
    column: 'Fairlead',
    startController() {
      process.launch();
      return Promise.resolve(runningAs(process));
    },
    async startSpeaker() {
      // MetalLB does not wait for kube-proxy, so none runs and neither speaker waits.
      await speaker.start(['--health-port-wait=0s']);
      await bird.start();
      return {
        process: speaker.process,
        async stop() {
          await Promise.all([speaker.stop('SIGKILL'), bird.process.stop()]);
        },
      };
    },
    startFirewall: async () => runningAs((await site.startFirewall()).process),
  };
}
