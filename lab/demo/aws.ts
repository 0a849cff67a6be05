// A rollout moves the targets of a target group. The API server is real; AWS is the lab's stand-in.
import { addApp } from '../aws/app.ts';
import { startAwsSite } from '../aws/site.ts';
import { removePod, setPodReady, terminatePod } from '../cluster/kubelet.ts';
import { waitFor } from '../wait.ts';
import { runDemo, show, step } from './stage.ts';

await runDemo(async (lab) => {
  const site = await step('Start a Kubernetes API and a stand-in for AWS', () => startAwsSite(lab));
  const { cluster, aws } = site;
  Object.assign(aws.account.targetTiming, { healthyAfterMs: 700, drainMs: 1500 });
  await step('Start fairlead controller --provider aws, with its webhooks', async () => {
    await site.startController({ args: [], webhook: await site.installWebhooks() });
  });

  const app = await addApp(site, 'shop', {
    labels: { 'elbv2.k8s.aws/pod-readiness-gate-inject': 'enabled' },
  });
  const podOf = new Map<string, string>();
  const startPod = async (name: string): Promise<string> => {
    const target = await app.addPod(name);
    podOf.set(target, name);
    return target;
  };
  const showTargets = (): void => {
    const lines = app.group.health().map(({ Target: { Id = '', Port = 0 } = {}, TargetHealth }) => {
      const target = `${Id}:${Port}`;
      return `${target.padEnd(16)} ${(podOf.get(target) ?? '').padEnd(10)} ${TargetHealth?.State ?? ''}`;
    });
    show(lines.join('\n'));
  };
  const showBinding = async (): Promise<void> =>
    show(await cluster.kubectl(['get', 'targetgroupbindings', '-n', 'shop']));

  const replicas = ['a', 'b', 'c'];
  await step('Bind the target group "shop" to a Service with three pods', async () => {
    for (const replica of replicas) await startPod(`v1-${replica}`);
    const from = [{ securityGroup: { groupID: site.addSecurityGroup().id } }];
    await app.bind({
      targetGroupARN: undefined,
      targetGroupName: 'shop',
      networking: { ingress: [{ from, ports: [{ port: 8080 }] }] },
    });
    await waitFor(
      'three healthy targets',
      async () => (await app.binding())?.status?.healthyTargets === 3,
    );
  });
  await showBinding();
  show(`Security group of the node: ${app.rules().join(', ')}`);

  for (const replica of replicas) {
    const [old, next] = [`v1-${replica}`, `v2-${replica}`];
    await step(`Start ${next}; its readiness gate opens when AWS calls it healthy`, async () => {
      await startPod(next);
      await waitFor(`the gate of ${next}`, async () => (await app.gate(next))?.status === 'True');
      await setPodReady(cluster, app.pod(next), true);
    });
    await step(`Terminate ${old}; its target is deregistered`, async () => {
      await terminatePod(cluster, app.pod(old));
      await waitFor(
        'the deregistration',
        () => app.group.targets().every((each) => podOf.get(each) !== old),
        { intervalMs: 2 },
      );
    });
    showTargets();
    await removePod(cluster, app.pod(old));
  }
  await step('Wait for the old targets to drain', () =>
    waitFor('the drain', async () => (await app.binding())?.status?.drainingTargets === 0),
  );
  await showBinding();

  return {
    env: { ...aws.env, KUBECONFIG: cluster.kubeconfig },
    hints: [
      'kubectl get targetgroupbindings -n shop -o wide',
      'fairlead explain targetgroupbinding/web -n shop',
      'kubectl delete pod v2-a -n shop --wait=false',
    ],
  };
});
