import { expect, it } from 'vitest';
import { clientAddress, strangerAddress } from '../../../lab/network/internet.ts';

const annotation = 'service.beta.kubernetes.io/load-balancer-source-ranges';

export function firstSteps(world) {
  it('finds that there is no BGPPeer', async () => {
    await world.breaks('web', { reason: 'NoPeer' });
    await world.isUnreachable(world.address);
  });

  it('finds a session that a wrong ASN keeps down', async () => {
    await world.site.peer({ peerASN: 65123 });
    await world.breaks('web', {
      reason: 'SessionDown',
      title: 'BGP session with router (10.0.0.1, AS 65123)',
      evidence: 'observed',
    });
    await world.isUnreachable(world.address);
  });

  it('takes a site with no firewall for sound', async () => {
    await world.site.peer();
    await world.client.reach(world.address);
    await world.works('web', [
      { reason: 'NoFirewall', state: 'out' },
      { title: 'Routes from 2 of 2 nodes, traffic policy Cluster' },
    ]);
  });

  it('knows that without a firewall only the field of source ranges is enforced', async () => {
    const { services, client } = world;
    const [byField, byAnnotation] = await Promise.all([
      services.publish('field', { loadBalancerSourceRanges: ['198.51.100.0/24'] }),
      services.publish('annotated', {}, { annotations: { [annotation]: '198.51.100.0/24' } }),
    ]);
    const from = `--from=${strangerAddress}`;
    await client.reach(byField, 80, { from: clientAddress });
    await client.reach(byAnnotation, 80, { from: strangerAddress });
    await Promise.all([
      world.isUnreachable(byField, { from: strangerAddress }),
      world.breaks('field', { reason: 'SourceNotAllowed', evidence: 'intended' }, from),
      world.works('annotated', [{ reason: 'SourcesNotEnforced', state: 'warning' }], from),
    ]);
  });

  it('draws every hop of a sound path as observed', async () => {
    await world.startFirewall();
    await expect.poll(async () => (await world.cli(['explain', 'service/web'])).stdout)
      .toBe(`✓ Service default/web
├─ ✓ Address 203.0.113.1  (observed)
│  └─ ✓ Ledger: held by this Service, from pool public, not reserved  (observed)
├─ ✓ Firewall firewall  (observed)
│  ├─ ✓ Ports tcp/80  (observed)
│  └─ ✓ Sources: anyone  (observed)
├─ ✓ Routes from 2 of 2 nodes, traffic policy Cluster
│  ├─ ✓ Node node1 announces  (observed)
│  │  └─ ✓ BGP session with router (10.0.0.1, AS 65000)  (observed)
│  └─ ✓ Node node2 announces  (observed)
│     └─ ✓ BGP session with router (10.0.0.1, AS 65000)  (observed)
└─ ✓ Pods: 2 of 2 ready
   ├─ ✓ Pod web-1 (10.240.1.2 on node1)  (observed)
   └─ ✓ Pod web-2 (10.240.2.3 on node2)  (observed)

No hop is broken.
`);
    await world.client.reach(world.address);
  });
}
