import { startCluster } from '../cluster/cluster.ts';
import { fairlead, startController } from '../cluster/fairlead.ts';
import { clusterApiCrds } from '../hetzner/crds.ts';
import { startHetzner } from '../hetzner/server.ts';
import { Workload } from '../hetzner/workload.ts';
import { waitFor } from '../wait.ts';
import { runDemo, show, step } from './stage.ts';

const token = 'demo-token';

await runDemo(async (lab) => {
  const hetzner = await startHetzner();
  lab.onStop(() => hetzner.stop());
  const project = hetzner.cloud.addProject(token);
  const env = { ...hetzner.env, HCLOUD_TOKEN: token };
  const cluster = await step("Start a real API server, and a stand-in for Hetzner's API", () =>
    startCluster(lab, { crds: clusterApiCrds(), controllerManager: false }),
  );
  await step('Start the controller', () =>
    startController(cluster, {
      providers: ['hetzner'],
      env,
      args: [
        '--hetzner-sync-interval=2s',
        '--hetzner-poll-interval=50ms',
        '--hetzner-unhealthy-after=0',
      ],
    }),
  );

  const prod = new Workload(cluster, project, { name: 'prod', namespace: 'default', token });
  const published = async (): Promise<string[]> => {
    const status = (await prod.get())?.status?.controlPlaneLoadBalancer as
      { targets?: { ip?: string; serverID?: number }[] } | undefined;
    return (status?.targets ?? []).map(({ ip, serverID }) => ip ?? `server ${serverID ?? ''}`);
  };
  const move = async (title: string, count: number, action: () => Promise<void>): Promise<void> => {
    await step(title, async () => {
      await action();
      await waitFor(`${count} targets`, async () => (await published()).length === count);
    });
    show(`targets: ${(await published()).join(', ')}`);
  };
  const setFamily = (targetAddressFamily: string) => (): Promise<void> =>
    prod.setBalancer({ targetAddressFamily });

  await move('Create a cluster: two bare metal control planes, one cloud server', 5, async () => {
    await prod.create();
    await prod.addMetal('cp-1', { ipv4: '203.0.113.1', ipv6: '2001:db8:1::1' });
    await prod.addMetal('cp-2', { ipv4: '203.0.113.2', ipv6: '2001:db8:2::1' });
    await prod.addCloud('cp-3');
    await prod.addMetal('worker-1', { ipv4: '203.0.113.9', worker: true });
  });
  const warning = await step('cp-2 turns out not to answer on IPv6', () => {
    project.health.set('2001:db8:2::1', 'unhealthy');
    return waitFor('a warning', async () =>
      (await cluster.eventsOf('prod')).find(({ reason }) => reason === 'AddressFamilyUnhealthy'),
    );
  });
  show(`Warning: ${warning.message ?? ''}`);
  await move('Set targetAddressFamily: ipv4', 3, setFamily('ipv4'));
  const explained = await step('fairlead explain hetznercluster/prod', () =>
    fairlead(cluster, ['explain', 'hetznercluster/prod'], { env }),
  );
  show(explained.stdout);
  project.health.clear();
  await move('IPv6 is mended: set targetAddressFamily: dualstack', 5, setFamily('dualstack'));

  return {
    env: { ...env, KUBECONFIG: cluster.kubeconfig },
    hints: [
      `kubectl patch hetznercluster prod --type merge -p '{"spec":{"controlPlaneLoadBalancer":{"targetAddressFamily":"ipv6"}}}'`,
      'fairlead explain hetznercluster/prod',
      'kubectl events --for hetznercluster/prod',
    ],
  };
});
