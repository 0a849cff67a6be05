import { expect, it } from 'vitest';
import { addApp } from '../../../lab/aws/app.ts';
import { addNode, setNodeCondition } from '../../../lab/cluster/kubelet.ts';
import { nodes, services } from '../../../src/kube/builtin.ts';
import { afterMoreReads, eventually, from, stateBecomes, targetsBecome } from '../support.ts';

export function instanceScenarios(world) {
  async function nodeApp(name) {
    const app = await addApp(world.site, name, {
      group: { TargetType: 'instance' },
      service: { type: 'NodePort' },
    });
    const { nodePort } = (await app.get(services)).spec.ports[0];
    return {
      app,
      nodePort,
      target: (machine) => `${machine.instanceId}:${nodePort}`,
      add: (node, { labels = {}, ...options } = {}) =>
        world.site.addMachine(`${name}-${node}`, { ...options, labels: { team: name, ...labels } }),
      bind: (spec = {}) => app.bind({ nodeSelector: { matchLabels: { team: name } }, ...spec }),
    };
  }
  async function patchNode({ name }, patch) {
    const { api } = world.site.cluster;
    await api.patch(nodes, { name, uid: (await api.get(nodes, { name })).metadata.uid }, patch);
  }

  it('merges the default selector with nodeSelector, and follows nodes', async () => {
    const { app, target, add, bind } = await nodeApp('selector');
    await add('master', { labels: { 'node-role.kubernetes.io/master': '' } });
    await add('excluded', {
      labels: { 'node.kubernetes.io/exclude-from-external-load-balancers': '' },
    });
    await add('alpha', {
      labels: { 'alpha.service-controller.kubernetes.io/exclude-balancer': 'true' },
    });
    await add('fargate', { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } });
    await add('other-team', { labels: { team: 'other' } });
    const [cordoned, scaled, disrupted, failing] = await Promise.all(
      ['c', 's', 'd', 'f'].map((name) => add(name)),
    );
    await patchNode(cordoned, { spec: { unschedulable: true } });
    await bind();
    await targetsBecome(app, ...[app.machine, cordoned, scaled, disrupted, failing].map(target));

    await patchNode(scaled, {
      spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] },
    });
    await patchNode(disrupted, {
      spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] },
    });
    await setNodeCondition(world.site.cluster, failing.name, 'Ready', 'False');
    await targetsBecome(app, target(app.machine), target(cordoned));
  });

  it('registers two of three new nodes, names the stopped one and retries it alone', async () => {
    const { app, target, add, bind } = await nodeApp('stopped');
    const running = await add('running');
    const stopped = await add('off', { state: 'stopped' });
    await bind();
    await targetsBecome(app, target(app.machine), target(running));
    await stateBecomes(app, 'TargetsRejected');
    expect((await app.ready()).message).toContain('node stopped-off');

    const before = app.calls(/^Register/).length;
    world.site.aws.account.instances.get(stopped.instanceId).State.Name = 'running';
    await stateBecomes(app, 'Ready');
    expect(
      app
        .calls(/^Register/)
        .slice(before)
        .map(({ input }) => input.Targets.map(({ Id }) => Id)),
    ).toEqual([[stopped.instanceId]]);
  });

  it('is not stopped by a node that is no instance', async () => {
    const { app, target, bind } = await nodeApp('foreign');
    await addNode(world.site.cluster, {
      name: 'foreign-metal',
      labels: { team: 'foreign' },
      providerID: 'metal://7',
    });
    await bind();
    await targetsBecome(app, target(app.machine));
    await eventually(async () =>
      expect((await app.ready())?.message).toContain('node foreign-metal'),
    );
  });

  it('keeps nodes that are no longer selected until others are healthy', async () => {
    const { app, target, add, bind } = await nodeApp('pools');
    const next = await add('next', { labels: { team: 'pools-next' } });
    app.group.healthOf = (id) => (id === next.instanceId ? 'initial' : 'healthy');
    await bind();
    await stateBecomes(app, 'Ready');
    await app.edit({ nodeSelector: { matchLabels: { team: 'pools-next' } } });
    await stateBecomes(app, 'WaitingForHealth');
    await afterMoreReads(app);
    expect(app.group.targets()).toEqual([target(app.machine), target(next)].sort());
    app.group.healthOf = () => 'healthy';
    await targetsBecome(app, target(next));
  });

  it('registers a node only once its security group is open', async () => {
    const { app, target, nodePort, add, bind } = await nodeApp('guarded');
    const ambiguous = await add('two', {
      securityGroups: [world.site.addSecurityGroup(), world.site.addSecurityGroup()],
    });
    await bind({ networking: from('10.0.0.0/16', nodePort) });
    await stateBecomes(app, 'FailedNetworkReconcile');
    expect((await app.ready()).message).toContain('node guarded-two: 0 security groups');
    expect(app.group.targets()).toEqual([target(app.machine)]);
    const granted = world.site.aws.cloud.calls.find(
      ({ input }) => input.GroupId === app.machine.securityGroup.id,
    );
    expect(granted.at).toBeLessThan(app.calls(/^Register/)[0].at);

    world.site.aws.account.tags.get(ambiguous.securityGroup.id)['kubernetes.io/cluster/lab'] =
      'owned';
    await targetsBecome(app, target(app.machine), target(ambiguous));
    expect(ambiguous.securityGroup.rules).toHaveLength(1);
  });

  it('says that a ClusterIP Service has no node port', async () => {
    const app = await addApp(world.site, 'cluster-ip', { group: { TargetType: 'instance' } });
    await app.bind();
    await stateBecomes(app, 'BackendNotFound');
    expect((await app.ready()).message).toContain('NodePort or LoadBalancer');
  });
}
