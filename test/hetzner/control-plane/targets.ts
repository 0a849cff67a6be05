import { it } from 'vitest';
import { run } from '../../../lab/process.ts';
import { addressesOf, conditionOf, first, hold, second, statusOf, tokenOf } from '../site.ts';

export function targetTests(site) {
  it('attaches both families by default, cloud servers by id, and no worker', async ({
    expect,
  }) => {
    const prod = await site.workload('mixed').create();
    await prod.addMetal('worker-metal', { ipv4: '203.0.113.9', worker: true });
    await prod.addCloud('worker-cloud', { worker: true });
    await prod.addMetal('both', first);
    await prod.addMetal('no-ipv6', { ipv4: second.ipv4 });
    const server = await prod.addCloud('cloud');

    const expected = [String(server), first.ipv4, first.ipv6, second.ipv4].sort();
    await expect.poll(() => prod.targets()).toEqual(expected);
    await expect.poll(async () => (await statusOf(prod)).targets).toHaveLength(4);
    expect((await statusOf(prod)).targets).toEqual(
      expect.arrayContaining([
        { type: 'server', serverID: server },
        { type: 'ip', ip: first.ipv6 },
      ]),
    );
    await expect
      .poll(() => site.events('mixed'))
      .toMatch(`Normal AddedAsTargetToLoadBalancer: Attach server ${server}`);
    await expect
      .poll(() => site.events('mixed'))
      .toMatch(`Normal AddedIPAsTargetToLoadBalancer: Attach ip ${first.ipv6}`);

    const env = { ...site.env, HCLOUD_TOKEN: tokenOf('mixed'), HOME: site.lab.directory };
    const described = await run(
      ['hcloud', 'load-balancer', 'describe', prod.balancer().name, '-o', 'json'],
      { env },
    );
    const listed = JSON.parse(described).targets.map((one) => String(one.ip?.ip ?? one.server.id));
    expect(listed.sort()).toEqual(expected);
  });

  it('moves targets when the family changes, new ones first, and nothing else', async ({
    expect,
  }) => {
    const prod = await site
      .workload('family', { balancer: { targetAddressFamily: 'ipv4' } })
      .create();
    await prod.addMetal('a', first);
    const server = String(await prod.addCloud('b'));
    await expect.poll(() => prod.targets()).toEqual([server, first.ipv4]);
    const before = site.writes(tokenOf('family')).length;

    await prod.setBalancer({ targetAddressFamily: 'ipv6' });
    await expect.poll(() => prod.targets()).toEqual([server, first.ipv6]);
    await prod.setBalancer({ targetAddressFamily: null });
    await expect.poll(() => prod.targets()).toEqual([server, ...addressesOf(first)]);
    expect(site.writes(tokenOf('family')).slice(before)).toEqual([
      `add_target ${first.ipv6}`,
      `remove_target ${first.ipv4}`,
      `add_target ${first.ipv4}`,
    ]);
  });

  it('skips the gate for a control plane that is not kubeadm (CAPH#1496)', async ({ expect }) => {
    const prod = await site.workload('talos', { controlPlaneKind: 'TalosControlPlane' }).create();
    await prod.addMetal('a', { ...first, healthy: false });
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    await prod.addMetal('b', { ...second, healthy: false });
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first, second));
  });

  it('holds every machine but the very first at the gate (CAPH#1986)', async ({ expect }) => {
    const prod = await site.workload('gate').create();
    await prod.addMetal('a', { ...first, healthy: false });
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    await prod.addMetal('b', { ...second, healthy: false });
    await prod.addCloud('c', { healthy: false });
    await expect.poll(() => site.events('gate')).toMatch('WaitingForAPIServer: Machine c ');
    await site.settle();
    expect(prod.targets()).toEqual(addressesOf(first));

    await prod.setHealthy('b', true);
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first, second));
    await prod.setHealthy('b', false);
    await site.settle();
    expect(prod.targets()).toEqual(addressesOf(first, second));
  });

  it('detaches while the gate is closed (CAPH#2206)', async ({ expect }) => {
    const prod = await site.workload('closed').create();
    await prod.addMetal('a', first);
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    await prod.setHealthy('a', false);
    await prod.setBalancer({ targetAddressFamily: 'ipv4' });

    await expect
      .poll(async () => (await statusOf(prod)).targets)
      .toEqual([{ type: 'ip', ip: first.ipv4 }]);
    expect(prod.targets()).toEqual([first.ipv4]);
    await expect
      .poll(() => site.events('closed'))
      .toMatch(`DeletedIPTargetOfLoadBalancer: Detach ip ${first.ipv6}`);
  });

  it('opens the gate when a change of family would leave no target', async ({ expect }) => {
    const prod = await site
      .workload('last', { balancer: { targetAddressFamily: 'ipv4' } })
      .create();
    await prod.addMetal('a', { ...first, healthy: false });
    await expect.poll(() => prod.targets()).toEqual([first.ipv4]);
    await prod.setBalancer({ targetAddressFamily: 'ipv6' });
    await expect.poll(() => prod.targets()).toEqual([first.ipv6]);
    expect(site.writes(tokenOf('last')).slice(-2)).toEqual([
      `add_target ${first.ipv6}`,
      `remove_target ${first.ipv4}`,
    ]);
  });

  it('keeps the old address while Hetzner refuses the new one', async ({ expect }) => {
    const prod = await site
      .workload('refused', { balancer: { targetAddressFamily: 'ipv4' } })
      .create();
    await prod.addMetal('a', first);
    await expect.poll(() => prod.targets()).toEqual([first.ipv4]);
    prod.project.ownedAddresses.delete(first.ipv6);
    await prod.setBalancer({ targetAddressFamily: 'ipv6' });
    await expect
      .poll(() => conditionOf(prod))
      .toMatchObject({ status: 'False', message: expect.stringContaining('ip_not_owned') });
    expect(prod.targets()).toEqual([first.ipv4]);
    prod.project.ownedAddresses.add(first.ipv6);
    await expect.poll(() => prod.targets()).toEqual([first.ipv6]);
  });

  it('detaches a Machine that is being deleted, for good (CAPH#1143)', async ({ expect }) => {
    const prod = await site.workload('leaving').create();
    await prod.addMetal('a', first);
    await prod.addMetal('b', second);
    const server = await prod.addCloud('c');
    await expect.poll(() => prod.targets()).toHaveLength(5);
    const before = site.writes(tokenOf('leaving')).length;
    for (const name of ['b', 'c']) {
      await prod.patch('Machine', name, hold);
      await prod.delete('Machine', name);
    }
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    await site.settle();
    expect(site.writes(tokenOf('leaving')).slice(before).join()).not.toMatch('add_target');
    await expect
      .poll(() => site.events('leaving'))
      .toMatch(`DeletedTargetOfLoadBalancer: Detach server ${server}`);
  });

  it('counts a target as removed when a re-read shows it gone (CAPH#1630)', async ({ expect }) => {
    const prod = await site.workload('gone').create();
    await prod.addMetal('a', first);
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    const balancer = prod.balancer();
    site.cloud.inject({
      match: new RegExp(`/${balancer.id}/actions/remove_target`),
      before: () => (balancer.targets = balancer.targets.filter(({ ip }) => ip.ip === first.ipv4)),
      reject: { status: 422, code: 'a_code_from_next_year' },
    });
    await prod.setBalancer({ targetAddressFamily: 'ipv4' });
    await expect.poll(() => site.events('gone')).toMatch('DeletedIPTargetOfLoadBalancer');
    await expect.poll(async () => (await statusOf(prod)).targets).toHaveLength(1);
    expect(await site.events('gone')).not.toMatch('Warning');
  });

  it('repairs drift, and lists foreign targets without touching them', async ({ expect }) => {
    const prod = await site.workload('drift').create();
    await prod.addMetal('a', first);
    await expect.poll(() => prod.targets()).toEqual(addressesOf(first));
    prod.balancer().targets = [
      { type: 'ip', ip: { ip: '192.0.2.77' } },
      { type: 'label_selector', label_selector: { selector: 'role=api' } },
    ];
    await expect
      .poll(() => prod.targets())
      .toEqual(['192.0.2.77', ...addressesOf(first), 'role=api']);
    await expect
      .poll(async () => (await statusOf(prod)).targets.map(({ ip }) => ip).sort())
      .toEqual(['192.0.2.77', ...addressesOf(first)]);
  });

  it('warns when one family of a server stays unhealthy', async ({ expect }) => {
    const prod = await site.workload('lopsided').create();
    for (const address of [first.ipv6, second.ipv4, second.ipv6])
      prod.project.health.set(address, 'unhealthy');
    await prod.addMetal('a', first);
    await prod.addMetal('b', second);
    await expect
      .poll(() => site.events('lopsided'))
      .toMatch(/Warning AddressFamilyUnhealthy: Server a-host .*targetAddressFamily to ipv4/);
    expect(await site.events('lopsided')).not.toMatch('b-host');
  });
}
