import { expect, it } from 'vitest';
import { addApp } from '../../../lab/aws/app.ts';
import {
  removePod,
  setNodeCondition,
  setPodReady,
  terminatePod,
} from '../../../lab/cluster/kubelet.ts';
import { endpointSlices, pods, services } from '../../../src/kube/builtin.ts';
import { addStray, afterMoreReads, eventually, stateBecomes, targetsBecome } from '../support.ts';

export function podScenarios(world) {
  it('follows pods, fills in the spec, and shows counts in kubectl', async () => {
    const app = await addApp(world.site, 'follow');
    app.group.drainMs = 600_000;
    const a = await app.addPod('a');
    const b = await app.addPod('b', { ready: false });
    await app.bind({ targetGroupARN: undefined, targetGroupName: 'follow' });
    await targetsBecome(app, a);
    expect((await app.binding()).spec).toMatchObject({
      targetGroupARN: app.group.arn,
      targetType: 'ip',
      ipAddressType: 'ipv4',
      vpcID: world.site.aws.vpcId,
      targetGroupProtocol: 'TCP',
    });

    await setPodReady(world.site.cluster, app.pod('b'), true);
    await targetsBecome(app, a, b);
    await terminatePod(world.site.cluster, app.pod('a'));
    await targetsBecome(app, b);
    await eventually(async () => {
      expect(
        await world.site.cluster.kubectl(['get', 'targetgroupbindings', '-n', 'follow']),
      ).toMatch(/READY +DESIRED +HEALTHY +DRAINING.*\nweb +web +80 +ip +True +1 +1 +1 /);
    });
    await afterMoreReads(app);
    expect(app.calls(/Deregister/)).toHaveLength(1);
    await eventually(async () => expect(await app.events()).toContain('SuccessfullyReconciled'));
  });

  it('resolves named ports for each pod, and lets the ARN win over the name', async () => {
    const app = await addApp(world.site, 'named', {
      service: { ports: [{ name: 'http', port: 80, targetPort: 'app' }] },
    });
    const on = (containerPort) => ({
      containers: [{ name: 'app', image: 'app', ports: [{ name: 'app', containerPort }] }],
    });
    const a = await app.addPod('a', { spec: on(3000) });
    const b = await app.addPod('b', { spec: on(4000) });
    await app.bind({ serviceRef: { name: 'web', port: 'http' }, targetGroupName: 'no-such-group' });
    await targetsBecome(app, a.replace('8080', '3000'), b.replace('8080', '4000'));
  });

  it('takes only the address family of the group', async () => {
    const app = await addApp(world.site, 'six', { group: { IpAddressType: 'ipv6' } });
    await app.addPod('a');
    await world.site.cluster.api.create(endpointSlices, {
      metadata: { namespace: 'six', name: 'six', labels: { 'kubernetes.io/service-name': 'web' } },
      addressType: 'IPv6',
      ports: [{ name: 'http', port: 8080 }],
      endpoints: [
        { addresses: ['2001:db8::a'], targetRef: { kind: 'Pod', name: 'a' } },
        { addresses: ['2001:db8::b'] },
      ],
    });
    await app.bind();
    await stateBecomes(app, 'Ready');
    expect(app.group.health().map(({ Target }) => Target)).toEqual([
      { Id: '2001:db8::a', Port: 8080 },
    ]);
  });

  it('reports a missing Service or port, and recovers', async () => {
    const app = await addApp(world.site, 'missing', { service: null });
    const a = await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'BackendNotFound');
    await app.addService('web', { ports: [{ port: 81, targetPort: 8080 }] });
    await eventually(async () => expect((await app.ready()).message).toContain('has no port 80'));
    await app.patch(services, 'web', { spec: { ports: [{ port: 80, targetPort: 8080 }] } });
    await stateBecomes(app, 'Ready');
    expect(app.group.targets()).toEqual([a]);
    await app.delete(services);
    await targetsBecome(app);
    await eventually(async () => expect(await app.events()).toContain('BackendNotFound'));
  });

  it('keeps a pod that is no longer selected until its replacement is healthy', async () => {
    const app = await addApp(world.site, 'blue-green');
    const blue = await app.addPod('blue');
    const green = await app.addPod('green', { labels: { app: 'green' } });
    app.group.healthOf = (id) => (green.startsWith(`${id}:`) ? 'unhealthy' : 'healthy');
    await app.bind();
    await stateBecomes(app, 'Ready');
    await app.patch(services, 'web', { spec: { selector: { app: 'green' } } });
    await stateBecomes(app, 'NoHealthyTargets');
    await afterMoreReads(app);
    expect(app.group.targets()).toEqual([blue, green]);
    app.group.healthOf = () => 'healthy';
    await targetsBecome(app, green);
  });

  it('removes a dead pod at once, though nothing replaces it yet', async () => {
    const app = await addApp(world.site, 'dead');
    await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    app.group.healthyAfterMs = 0;
    const b = await app.addPod('b', { address: '10.0.250.1' });
    app.group.healthOf = (id) => (id === '10.0.250.1' ? 'initial' : 'healthy');
    await removePod(world.site.cluster, app.pod('a'));
    await targetsBecome(app, b);
  });

  it('repairs a removed target and a stray one, and reports a deleted group', async () => {
    const app = await addApp(world.site, 'drift');
    const a = await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    app.group.deregister([{ Id: a.split(':')[0], Port: 8080 }]);
    addStray(app, '10.0.251.1');
    await targetsBecome(app, a);
    world.site.aws.account.deleteTargetGroup(app.group.arn);
    await stateBecomes(app, 'TargetGroupNotFound');
  });

  it('fills a quota, reports the shortfall, and rolls within it', async () => {
    const app = await addApp(world.site, 'quota');
    app.group.quota = 10;
    const add = (prefix) =>
      Promise.all(Array.from({ length: 15 }, (_, i) => app.addPod(`${prefix}-${i}`)));
    await add('old');
    await app.bind();
    await eventually(async () =>
      expect((await app.ready())?.message).toContain('5 of 15 targets do not fit'),
    );
    expect(app.group.targets()).toHaveLength(10);
    const fresh = await add('new');
    for (let i = 0; i < 15; i++) await terminatePod(world.site.cluster, app.pod(`old-${i}`));
    await eventually(() =>
      expect(app.group.targets().filter((each) => fresh.includes(each))).toHaveLength(10),
    );
    app.group.quota = 1000;
    await targetsBecome(app, ...fresh);
    await stateBecomes(app, 'Ready');
  });

  it('registers the rest around a target that AWS refuses', async () => {
    const app = await addApp(world.site, 'one-bad');
    const a = await app.addPod('a');
    await app.addPod('public', { address: '198.51.100.7' });
    await app.bind();
    await stateBecomes(app, 'TargetsRejected');
    expect((await app.ready()).message).toContain('pod public (198.51.100.7:8080)');
    await targetsBecome(app, a);
  });

  it('converges through lost replies and server faults', async () => {
    const app = await addApp(world.site, 'faults');
    const when = ({ input }) => input.TargetGroupArn === app.group.arn;
    let lostReplies = 0;
    world.site.aws.cloud.inject({
      when,
      action: /egisterTargets/,
      loseReply: true,
      times: 4,
      after: () => lostReplies++,
    });
    world.site.aws.cloud.inject({
      when,
      action: /Health/,
      error: 'InternalFailure',
      status: 500,
      times: 4,
    });
    const a = await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    expect(app.group.targets()).toEqual([a]);
    expect(lostReplies).toBeGreaterThan(0);
    expect(app.calls(/Health/).filter(({ error }) => error === 'InternalFailure')).toHaveLength(4);
  });

  it('removes nothing while AWS does not answer', async () => {
    const app = await addApp(world.site, 'outage');
    const a = await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    const end = world.site.aws.cloud.inject({
      when: ({ input }) => input.TargetGroupArn === app.group.arn,
      error: 'ServiceUnavailable',
      status: 503,
    });
    await stateBecomes(app, 'FailedReconcile');
    end();
    await stateBecomes(app, 'Ready');
    expect(app.calls(/Deregister/)).toEqual([]);
    expect(app.group.targets()).toEqual([a]);
  });

  it('uses pods on nodes of unknown state only when there is no other', async () => {
    const app = await addApp(world.site, 'fail-open');
    app.group.healthOf = () => 'initial';
    await setNodeCondition(world.site.cluster, app.machine.name, 'Ready', 'Unknown');
    const lost = await app.addPod('lost', { gated: true });
    await app.bind();
    await targetsBecome(app, lost);
    const other = await world.site.addMachine('fail-open-2');
    const sure = await app.addPod('sure', { node: other.name });
    await targetsBecome(app, sure);
  });

  it('sends zone all outside the VPC, and the zone of the node where AWS insists', async () => {
    const app = await addApp(world.site, 'outside');
    await app.addPod('a', { address: '192.168.0.1' });
    await app.bind();
    await stateBecomes(app, 'Ready');
    app.group.requiresZone = true;
    await app.addPod('b', { address: '192.168.0.2' });
    await eventually(() =>
      expect(app.group.health().map(({ Target }) => Target.AvailabilityZone)).toEqual([
        'all',
        'us-west-2a',
      ]),
    );
  });

  it('sends QUIC server IDs, and leaves out a pod without one', async () => {
    const app = await addApp(world.site, 'quic', { group: { Protocol: 'QUIC' } });
    const withId = (hex) => ({
      address: '10.0.252.1',
      annotations: {
        'service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers': 'app',
      },
      spec: {
        containers: [
          {
            name: 'app',
            image: 'app',
            env: [
              { name: 'AWS_LBC_QUIC_SERVER_ID', value: Buffer.from(hex, 'hex').toString('base64') },
            ],
          },
        ],
      },
    });
    const serverIds = () =>
      app.group
        .health()
        .filter((each) => each.TargetHealth.State === 'healthy')
        .map(({ Target }) => Target.QuicServerId);
    await app.addPod('a', withId('00112233445566aa'));
    await app.addPod('plain');
    await app.bind({ multiClusterTargetGroup: true });
    await eventually(() => expect(serverIds()).toEqual(['0x00112233445566aa']));
    expect(await app.tracked()).toBe('10.0.252.1:8080:0x00112233445566aa');
    await app.delete(pods, 'a');
    await app.addPod('b', withId('00112233445566bb'));
    await eventually(() => expect(serverIds()).toEqual(['0x00112233445566bb']));
  });

  it.each([
    ['a nodeSelector', { nodeSelector: {} }, 'nodeSelector needs targetType instance'],
    [
      'another type',
      { targetType: 'instance' },
      "targetType is instance, but the target group's is ip",
    ],
    ['another family', { ipAddressType: 'ipv6' }, 'ipAddressType is ipv6'],
    ['no group', { targetGroupARN: undefined }, 'either targetGroupARN or targetGroupName'],
  ])('refuses %s without a webhook', async (name, spec, message) => {
    const app = await addApp(world.site, name.toLowerCase().replace(' ', '-'));
    await app.addPod('a');
    await app.bind(spec);
    await stateBecomes(app, 'InvalidSpec');
    expect((await app.ready()).message).toContain(message);
    expect(app.calls(/./)).toEqual([]);
  });

  it('refuses a changed ARN without a webhook, and cleans up only the first group', async () => {
    const app = await addApp(world.site, 'moved');
    const other = await addApp(world.site, 'moved-to');
    await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    await app.edit({ targetGroupARN: other.group.arn });
    await stateBecomes(app, 'InvalidSpec');
    await app.unbind();
    await targetsBecome(app);
    expect(other.calls(/./)).toEqual([]);
  });
}
