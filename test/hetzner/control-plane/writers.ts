import { it } from 'vitest';
import { addressesOf, conditionOf, first, second, statusOf, tokenOf } from '../site.ts';

const own = 'FairleadLoadBalancerReady';
const annotate = (workload, annotations) =>
  workload.patch('HetznerCluster', workload.name, { metadata: { annotations } });

export function writerTests(site) {
  it('takes over from CAPH with no write at Hetzner, and can hand back', async ({ expect }) => {
    const prod = site.workload('takeover', { mode: null });
    for (const address of addressesOf(first)) prod.project.ownedAddresses.add(address);
    const balancer = prod.project.addBalancer({
      name: 'takeover-kube-apiserver-x1y2z',
      labels: { 'caph-cluster-takeover': 'owned' },
      services: [{ protocol: 'tcp', listen_port: 6443, destination_port: 6443 }],
      targets: addressesOf(first).map((ip) => ({ type: 'ip', ip: { ip } })),
    });
    await prod.create();
    await prod.addMetal('a', first);
    const status = { controlPlaneLoadBalancer: { id: balancer.id, ipv4: balancer.ipv4 } };
    await prod.patch('HetznerCluster', 'takeover', { status }, 'status');
    const untouched = await prod.get();
    await site.settle();
    expect(await prod.get()).toEqual(untouched);
    expect(site.calls(tokenOf('takeover'))).toEqual([]);
    expect(await site.events('takeover')).toBe('');

    await annotate(prod, { 'fairlead.dev/control-plane-load-balancer': 'replace' });
    await expect.poll(async () => (await statusOf(prod)).targets).toHaveLength(2);
    await annotate(prod, { 'fairlead.dev/control-plane-load-balancer': null });
    await expect.poll(async () => (await prod.get()).metadata.finalizers).toBeUndefined();
    expect(site.writes(tokenOf('takeover'))).toEqual([]);
  });

  it('beside CAPH, uses its own label and leaves the status field alone', async ({ expect }) => {
    const prod = await site
      .workload('beside', { mode: 'beside', balancer: { enabled: false } })
      .create();
    await prod.addMetal('a', { ipv4: first.ipv4 });
    await expect
      .poll(async () => (await prod.get()).metadata.annotations['fairlead.dev/targets'])
      .toBe(JSON.stringify([{ type: 'ip', ip: first.ipv4 }]));
    await expect.poll(() => conditionOf(prod, own)).toMatchObject({ status: 'True' });
    expect(prod.balancer().labels).toEqual({
      'fairlead.dev/cluster': 'beside',
      'fairlead.dev/namespace': 'beside',
    });
    expect((await prod.get()).spec.controlPlaneEndpoint).toEqual({
      host: prod.balancer().ipv4,
      port: 6443,
    });
    expect(await statusOf(prod)).toBeUndefined();
    await prod.delete();
    await expect.poll(() => prod.project.balancers.size).toBe(0);
  });

  it.for([
    ['beside', true, 'enabled: false'],
    ['replace', false, 'enabled: true'],
    ['yes', true, 'replace or beside'],
  ])('refuses mode %s with enabled: %s', async ([mode, enabled, remedy], { expect }) => {
    const name = `refuse-${mode}`;
    const prod = await site.workload(name, { mode, balancer: { enabled } }).create();
    await expect
      .poll(() => conditionOf(prod, own))
      .toMatchObject({ status: 'False', message: expect.stringContaining(remedy) });
    await expect.poll(() => site.events(name)).toMatch('Warning ModeRefused');
    expect(site.calls(tokenOf(name))).toEqual([]);
  });

  it('removes nothing when its Cluster is gone, and says what it waits for', async ({ expect }) => {
    const prod = await site.workload('ownerless').create();
    await prod.addMetal('a', first);
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    await prod.delete('Cluster');
    await expect.poll(() => site.events('ownerless')).toMatch('WaitingForCluster');
    await site.settle();
    expect(prod.targets()).toEqual(addressesOf(first));
  });

  it('stops when something else writes the status, until told to go on', async ({ expect }) => {
    const prod = await site.workload('intruder').create();
    await prod.addMetal('a', first);
    await expect.poll(async () => (await statusOf(prod))?.targets).toHaveLength(2);
    const targets = [{ type: 'ip', ip: '192.0.2.1' }];
    await prod.patch(
      'HetznerCluster',
      'intruder',
      { status: { controlPlaneLoadBalancer: { targets } } },
      'status',
    );
    await expect
      .poll(() => conditionOf(prod, own))
      .toMatchObject({ status: 'False', reason: 'AnotherWriter' });
    await expect.poll(() => site.events('intruder')).toMatch('Warning AnotherWriter');
    await prod.addMetal('b', second);
    await site.settle();
    expect(prod.targets()).toEqual(addressesOf(first));
    expect((await statusOf(prod)).targets).toEqual(targets);

    await annotate(prod, { 'fairlead.dev/halted': null });
    await expect.poll(async () => (await statusOf(prod)).targets).toHaveLength(4);
    expect(await conditionOf(prod, own)).toBeUndefined();
  });

  it('stops when something else keeps attaching what it detaches', async ({ expect }) => {
    const prod = await site
      .workload('fight', { balancer: { targetAddressFamily: 'ipv4' } })
      .create();
    await prod.addMetal('a', first);
    for (let round = 0; round < 4; round++) {
      await expect.poll(async () => (await statusOf(prod))?.targets).toHaveLength(1);
      await expect.poll(() => prod.targets()).toEqual([first.ipv4]);
      prod.balancer().targets.push({ type: 'ip', ip: { ip: first.ipv6 } });
    }
    await expect
      .poll(async () => (await conditionOf(prod, own))?.message)
      .toMatch(`keeps attaching ip ${first.ipv6}`);
    expect(prod.targets()).toEqual(addressesOf(first));
  });

  it.for([
    ['Cluster', (on) => ({ spec: { paused: on } })],
    [
      'HetznerCluster',
      (on) => ({ metadata: { annotations: { 'cluster.x-k8s.io/paused': on ? '' : null } } }),
    ],
  ])('leaves a paused %s alone, deletion too', async ([kind, pause], { expect }) => {
    const name = `paused-${kind.toLowerCase()}`;
    const prod = await site.workload(name).create();
    await prod.addMetal('a', first);
    await expect.poll(async () => (await statusOf(prod))?.targets).toHaveLength(2);
    await prod.patch(kind, name, pause(true));
    await site.settle();
    await prod.setBalancer({ targetAddressFamily: 'ipv4' });
    await site.settle();
    await prod.delete();
    await site.settle();
    expect(prod.targets()).toEqual(addressesOf(first));
    await prod.patch(kind, name, pause(false));
    await expect.poll(() => prod.get()).toBeUndefined();
    expect(prod.balancer()).toBeUndefined();
  });
}
