import { it } from 'vitest';
import { examplePath } from '../../../lab/paths.ts';
import { first, hopsOf, second, statusOf, tokenOf } from '../site.ts';

export function commandTests(site) {
  it('explains a cluster that did not opt in: each candidate, and why', async ({ expect }) => {
    const prod = site.workload('watched', {
      mode: null,
      balancer: { targetAddressFamily: 'ipv4' },
    });
    for (const ip of [first.ipv4, first.ipv6, '192.0.2.7']) prod.project.ownedAddresses.add(ip);
    prod.project.addBalancer({
      name: 'by-caph',
      labels: { 'caph-cluster-watched': 'owned' },
      services: [{ protocol: 'tcp', listen_port: 6443, destination_port: 6443 }],
      targets: [first.ipv4, first.ipv6, '192.0.2.7'].map((ip) => ({ type: 'ip', ip: { ip } })),
    });
    await prod.create();
    await prod.addMetal('a', first);
    await prod.addMetal('b', { ...second, healthy: false });
    await prod.addCloud('w', { worker: true });

    const explain = () => site.json(['explain', 'hetznercluster/watched', '-n', 'watched']);
    const { code, path } = await explain();
    expect(code).toBe(0);
    expect(hopsOf(path)).toEqual(
      expect.arrayContaining([
        'out NotOptedIn: Fairlead only observes this cluster.',
        `ok a: ip ${first.ipv4}: targetAddressFamily ipv4 selects IPv4`,
        `warning a: ip ${first.ipv6}: still attached: targetAddressFamily ipv4 does not select IPv6`,
        `out b: ip ${second.ipv4}: its condition APIServerPodHealthy is not True yet`,
        `out b: ip ${second.ipv6}: targetAddressFamily ipv4 does not select IPv6`,
        'out w: it is a worker',
        'ok ip 192.0.2.7: somebody else attached it',
      ]),
    );
    for (const ip of prod.targets()) prod.project.health.set(ip, 'unhealthy');
    expect(await explain()).toMatchObject({ code: 1, broken: { reason: 'NoHealthyTarget' } });
    expect(site.writes(tokenOf('watched'))).toEqual([]);
  });

  it('shows each cluster in the status', async ({ expect }) => {
    const prod = await site.workload('shown').create();
    await prod.addMetal('a', first);
    await expect.poll(async () => (await statusOf(prod))?.targets).toHaveLength(2);
    const { sections } = await site.json(['status']);
    expect(sections.find(({ title }) => title === 'Hetzner control planes').rows).toContainEqual({
      cluster: 'shown/shown',
      mode: 'replace',
      family: 'dualstack',
      balancer: prod.balancer().name,
      address: prod.balancer().ipv4,
      targets: { used: 2, total: 25 },
      healthy: 2,
      state: 'InSync',
    });
  });

  it.for([
    ['replace', 'prod'],
    ['beside', 'staging'],
  ])('serves the example for %s', async ([mode, name], { expect }) => {
    const namespace = `example-${mode}`;
    const prod = await site.workload(name, { namespace, mode: null }).create();
    await prod.delete();
    const kubectl = (...args) => site.cluster.kubectl(['-n', namespace, ...args]);
    await kubectl(
      'create',
      'secret',
      'generic',
      'hetzner',
      `--from-literal=hcloud=${tokenOf(name)}`,
    );
    await kubectl('apply', '-f', examplePath(`hetzner/control-plane-${mode}.yaml`));
    await prod.addMetal('a', { ipv4: first.ipv4 });
    await expect.poll(() => prod.targets()).toEqual([first.ipv4]);
  });
}
