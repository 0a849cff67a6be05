import { expect, it } from 'vitest';
import { addPod, terminatePod } from '../../../lab/cluster/kubelet.ts';
import { setPool } from '../../../lab/cluster/services.ts';
import { clientAddress, strangerAddress } from '../../../lab/network/internet.ts';
import { publicAddresses } from '../../../src/metal/ledger/schema.ts';

const inPool = (name) => ({ annotations: { 'fairlead.dev/address-pool': name } });
const local = { externalTrafficPolicy: 'Local' };

export function serviceFaults(world) {
  const waits = async (name, reason) => {
    await world.hasProblem(name, reason);
    return world.breaks(name, { title: 'Address: none', reason, evidence: 'observed' });
  };

  it.concurrent('a pool that is full', async () => {
    await setPool(world.cluster, 'tiny', { addresses: ['203.0.113.100/32'], autoAssign: false });
    await world.services.publish('first', {}, inPool('tiny'));
    await world.services.create('second', {}, inPool('tiny'));
    expect((await waits('second', 'PoolExhausted')).broken.cause).toContain('tiny');
  });

  it.concurrent.each([
    ['NoMatchingPool', {}, inPool('absent')],
    ['AddressNotReserved', { loadBalancerIP: '203.0.113.59' }, {}],
  ])('a request that is refused with %s', async (reason, spec, metadata) => {
    await world.services.create(reason.toLowerCase(), spec, metadata);
    await waits(reason.toLowerCase(), reason);
  });

  it.concurrent('a reserved address, and a second Service that asks for it', async () => {
    const spec = { reservation: { cluster: 'lab', namespace: 'default' } };
    await world.cluster.api.create(publicAddresses, { metadata: { name: '203.0.113.60' }, spec });
    await world.services.publish('holder', { loadBalancerIP: '203.0.113.60' });
    await world.services.create('rival', { loadBalancerIP: '203.0.113.60' });
    expect((await waits('rival', 'AddressInUse')).broken.cause).toContain('default/holder');
    await world.works('holder', [
      { title: 'Ledger: held by this Service, from pool public, reserved for namespace default' },
    ]);
  });

  it.concurrent('an address that the ledger gives to another cluster', async () => {
    const holder = { cluster: 'other', clusterUID: 'x', namespace: 'a', name: 'b', uid: 'y' };
    const metadata = { name: '203.0.113.58' };
    await world.cluster.api.create(publicAddresses, { metadata, spec: { holder } });
    await world.services.create('forged', {}, inPool('absent'));
    await world.services.writeStatus('forged', metadata.name);
    await world.breaks('forged', { reason: 'AddressConflict' });
    await world.isUnreachable(metadata.name);
  });

  it.concurrent('an address in no pool, which the firewall keeps closed', async () => {
    await world.services.create('stray', {}, inPool('absent'));
    await world.services.writeStatus('stray', '203.0.113.200');
    const { hops } = await world.breaks('stray', { reason: 'NotInLedger', evidence: 'observed' });
    expect(hops[1]).toMatchObject({ state: 'warning', reason: 'AddressOutsidePools' });
    await world.isUnreachable('203.0.113.200');
  });

  it.concurrent('a client outside the source ranges', async () => {
    const spec = { loadBalancerSourceRanges: ['198.51.100.0/24'] };
    const address = await world.services.publish('guarded', spec);
    await world.client.reach(address, 80, { from: clientAddress });
    await world.works(
      'guarded',
      [{ cause: `${clientAddress} is admitted` }],
      '--from',
      clientAddress,
    );
    const hop = { reason: 'SourceNotAllowed', evidence: 'observed' };
    await world.breaks('guarded', hop, '--from', strangerAddress);
    await world.isUnreachable(address, { from: strangerAddress });
  });

  it.concurrent('a client that has IPv6 only', () =>
    world.breaks('web', { reason: 'IPv6Unsupported' }, '--from=2001:db8::1'),
  );

  it.concurrent.each([
    ['InvalidSourceRanges', { loadBalancerSourceRanges: ['2001:db8::/32'] }],
    ['NoMatchingPod', { selector: { app: 'typo' } }],
    ['NoSelector', { selector: undefined }],
    ['NoTargetPort', { ports: [{ port: 80, targetPort: 'htpp' }] }],
  ])('a spec that leads to %s', async (reason, spec) => {
    const address = await world.services.publish(reason.toLowerCase(), spec);
    await world.isUnreachable(address);
    await world.breaks(reason.toLowerCase(), { reason });
  });

  it.concurrent('pods that are not ready, also where that withdraws the routes', async () => {
    const labels = { app: 'sick' };
    const pod = { name: 'sick', node: 'node1', address: '10.240.1.99', labels, ready: false };
    await addPod(world.cluster, pod);
    const address = await world.services.publish('sick', { selector: labels, ...local });
    await world.isUnreachable(address);
    const { hops } = await world.breaks('sick', { reason: 'NoReadyPod' });
    expect(hops.find(({ title }) => title === 'Node node1').reason).toBe('NoLocalPod');
    expect(hops.find(({ title }) => title.startsWith('Pod sick')).reason).toBe('NotReady');
  });

  it.concurrent('a last pod that is terminating is a warning', async () => {
    const labels = { app: 'leaving' };
    await world.site.startPod(1, { name: 'leaving', labels });
    const address = await world.services.publish('leaving', { selector: labels });
    await terminatePod(world.cluster, { name: 'leaving' });
    await world.client.reach(address);
    await world.works('leaving', [{ reason: 'OnlyTerminatingPods', state: 'warning' }]);
  });

  it.concurrent('under Local, a node with no pod is out and is no fault', async () => {
    const address = await world.services.publish('local', { selector: { on: 'node2' }, ...local });
    await world.client.reach(address);
    await world.works('local', [
      { title: 'Node node1', state: 'out', reason: 'NoLocalPod' },
      { title: 'Node node2 announces', state: 'ok' },
    ]);
  });
}
