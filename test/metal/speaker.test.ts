import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import {
  removePod,
  setNodeCondition,
  setPodReady,
  terminatePod,
} from '../../lab/cluster/kubelet.ts';
import { setPool } from '../../lab/cluster/services.ts';
import { clientAddress } from '../../lab/network/internet.ts';
import { listAll } from '../../src/kube/api.ts';
import { nodes, secrets } from '../../src/kube/builtin.ts';
import { bgpPeers, speakerReports } from '../../src/metal/speaker/schema.ts';
import { allPorts, expectNoLoss, startDataCentre } from './data-centre.ts';

let centre, cluster, site, router, client, services, address, node1, node2;

beforeAll(async () => {
  centre = await startDataCentre({ speakerArgs: ['--health-port-wait=1h'] });
  ({ cluster, site, router, client, services } = centre);
  [node1, node2] = site.nodes;
  address = await services.publish('web', { ports: allPorts });
});

const announcedBy = (target, ...names) =>
  expect.poll(() => router.announcers(target)).toEqual(names);
const reportOf = async (name) => (await cluster.api.get(speakerReports, { name }))?.report;
const readiness = async (name) => (await reportOf(name))?.conditions[0];
const local = (app) => ({ externalTrafficPolicy: 'Local', selector: { app }, ports: allPorts });
const startPod = (node, name, app, ready = true) =>
  site.startPod(node, { name, labels: { app }, ready });

async function patchNode(name, patch) {
  const { uid } = (await cluster.api.get(nodes, { name })).metadata;
  await cluster.api.patch(nodes, { name, uid }, patch);
}

/** Once a later Service is announced, the speakers have acted on what came before. */
let markers = 0;
async function caughtUp(...names) {
  await announcedBy(await services.publish(`marker-${markers++}`), ...names);
}

describe('under Cluster', () => {
  it('every node takes TCP and UDP, and the pod sees the address of a node', async () => {
    const seen = { fetch: new Set(), udp: new Set() };
    for (const kind of ['fetch', 'udp']) {
      await expect
        .poll(async () =>
          [...seen[kind].add((await client[kind](address))?.client)].filter(Boolean).sort(),
        )
        .toEqual(['10.0.0.12', '10.240.1.1']);
    }
  });

  it('works without node ports', async () => {
    const bare = await services.publish('bare', { allocateLoadBalancerNodePorts: false });
    expect((await client.reach(bare)).server).toBe('web');
  });

  it('announces only what the status says', async () => {
    await services.create('wish', { loadBalancerIP: '203.0.113.200' });
    await services.create('foreign', { loadBalancerClass: 'example.com/other' });
    await services.writeStatus('foreign', '203.0.113.201');
    await caughtUp('node1', 'node2');
    expect(await router.announcers('203.0.113.200')).toEqual([]);
    expect(await router.announcers('203.0.113.201')).toEqual([]);
  });

  it('withdraws on a change of type, and the way back works', async () => {
    const fickle = await services.publish('fickle');
    await client.reach(fickle);
    await services.patch('fickle', { spec: { type: 'ClusterIP' } });
    await announcedBy(fickle);
    await expect
      .poll(() => router.host.nft('list table inet fairlead'))
      .not.toContain(`${fickle} `);
    await services.patch('fickle', { spec: { type: 'LoadBalancer' } });
    await client.reach(await services.whenAddressed('fickle'));
  });

  it('disturbs no session and no other route while Services come and go', async () => {
    // A session that is reset comes back on another connection.
    const connections = async () =>
      (await router.host.run(['cat', '/proc/net/tcp', '/proc/net/tcp6']))
        .match(/\w+:\w+ \w+:\w+ 01 /g)
        .filter((pair) => pair.includes(':00B3 '))
        .sort();
    await announcedBy(address, 'node1', 'node2');
    const before = await connections();
    expect(before).toHaveLength(3);
    await expectNoLoss(client, address, async () => {
      for (let round = 0; round < 4; round++) {
        const passing = await services.publish(`passing-${round}`);
        await announcedBy(passing, 'node1', 'node2');
        await services.delete(`passing-${round}`);
        await announcedBy(passing);
      }
    });
    expect(await connections()).toEqual(before);
    expect(await router.announcers(address)).toEqual(['node1', 'node2']);
  });
});

describe('a node', () => {
  it('goes on announcing when it is cordoned', async () => {
    await cluster.kubectl(['cordon', 'node2']);
    await caughtUp('node1', 'node2');
    expect(await router.announcers(address)).toEqual(['node1', 'node2']);
  });

  it('withdraws when it is excluded', async () => {
    const label = (value) => ({
      metadata: { labels: { 'node.kubernetes.io/exclude-from-external-load-balancers': value } },
    });
    await patchNode('node2', label(''));
    await announcedBy(address, 'node1');
    await patchNode('node2', label(null));
    await announcedBy(address, 'node1', 'node2');
  });

  it('withdraws when it is not ready, unless all are', async () => {
    await setNodeCondition(cluster, 'node2', 'Ready', 'False');
    await announcedBy(address, 'node1');
    await setNodeCondition(cluster, 'node1', 'Ready', 'Unknown');
    await announcedBy(address, 'node1', 'node2');
    await setNodeCondition(cluster, 'node2', 'Ready', 'True');
    await announcedBy(address, 'node2');
    await setNodeCondition(cluster, 'node1', 'Ready', 'True');
    await announcedBy(address, 'node1', 'node2');
  });
});

describe('under Local', () => {
  it('only nodes with a ready pod announce, and the pod sees the client', async () => {
    await startPod(2, 'near', 'near', false);
    const near = await services.publish('near', local('near'));
    await caughtUp('node1', 'node2');
    expect(await router.announcers(near)).toEqual([]);

    await setPodReady(cluster, { name: 'near' }, true);
    await announcedBy(near, 'node2');
    expect(await client.reach(near)).toEqual({ server: 'near', client: clientAddress });
    await expect.poll(() => client.udp(near)).toEqual({ server: 'near', client: clientAddress });

    await setPodReady(cluster, { name: 'near' }, false);
    await announcedBy(near);
    expect(await services.address('near')).toBe(near);
  });

  it('the route waits for a slow kube-proxy', async () => {
    node2.kubeProxy.signal('SIGSTOP');
    await setPodReady(cluster, { name: 'near' }, true);
    const slices = [
      'get',
      'endpointslices',
      '-l=kubernetes.io/service-name=near',
      '-o=jsonpath={..ready}',
    ];
    await expect.poll(() => cluster.kubectl(slices)).toBe('true');
    await caughtUp('node1', 'node2');
    const near = await services.address('near');
    expect(await router.announcers(near)).toEqual([]);

    // Where no kube-proxy answers, the wait has an end.
    await node2.speaker.stop();
    await node2.speaker.start(['--health-port-wait=200ms']);
    await announcedBy(near, 'node2');
    node2.kubeProxy.signal('SIGCONT');
    await node2.speaker.restart();
  });

  it('a terminating pod keeps the route until another node can forward', async () => {
    await startPod(1, 'old', 'rolling');
    await startPod(2, 'new', 'rolling', false);
    const rolling = await services.publish('rolling', local('rolling'));
    await expectNoLoss(client, rolling, async (load) => {
      await terminatePod(cluster, { name: 'old' });
      await load.answers(15);
      expect(await router.announcers(rolling)).toEqual(['node1']);

      node2.kubeProxy.signal('SIGSTOP');
      await setPodReady(cluster, { name: 'new' }, true);
      await load.answers(70);
      expect(await router.announcers(rolling)).toEqual(['node1']);
    });
    const seen = new Set();
    node2.kubeProxy.signal('SIGCONT');
    await expect
      .poll(async () => [...seen.add((await router.announcers(rolling)).join())].at(-1), {
        interval: 5,
      })
      .toBe('node2');
    expect(seen).not.toContain('');
    await removePod(cluster, { name: 'old' });
    expect((await client.reach(rolling)).server).toBe('new');
  });
});

describe('restarts', () => {
  it.each(['SIGTERM', 'SIGKILL'])(
    'of every Fairlead process by %s lose no request',
    async (signal) => {
      const rolling = await services.address('rolling');
      const daemons = [centre.controller, centre.firewall, node1.speaker, node2.speaker];
      const flow = await client.call('openFlow', { address, port: 90 }, 'tcp');
      await expectNoLoss(client, address, () =>
        expectNoLoss(client, rolling, async (load) => {
          for (const daemon of daemons) await daemon.stop(signal);
          await load.answers(10);
          for (const daemon of daemons) await daemon.start();
          await caughtUp('node1', 'node2');
        }),
      );
      const { received } = await client.call('flow', flow);
      await expect
        .poll(async () => (await client.call('flow', flow)).received)
        .toBeGreaterThan(received);
      await client.call('closeFlow', flow);
    },
  );
});

describe('BIRD', () => {
  it('shows its sessions in kubectl and in metrics', async () => {
    await expect.poll(() => cluster.kubectl(['get', 'speakers'])).toMatch(/node1 +1\/1 +\d+ +True/);
    expect(await node1.speaker.metric('fairlead_bgp_session_up', { peer: 'router' })).toBe(1);
    expect(await node1.speaker.metric('fairlead_bgp_announced_routes')).toBeGreaterThan(0);
  });

  it('withdraws as its node shuts down, and is missed and brought up to date', async () => {
    await node2.bird.process.stop();
    await announcedBy(address, 'node1');
    await expect
      .poll(() => readiness('node2'))
      .toMatchObject({ status: 'False', reason: 'BirdUnreachable' });
    expect(await node2.speaker.metric('fairlead_bird_config_applied')).toBe(0);
    const meanwhile = await services.publish('meanwhile');
    await node2.bird.start();
    await announcedBy(meanwhile, 'node1', 'node2');
    await expect.poll(() => readiness('node2')).toMatchObject({ status: 'True' });
    await expect
      .poll(async () => (await cluster.eventsOf('node2')).map(({ reason }) => reason))
      .toContain('BirdUnreachable');
  });

  it('refusing its configuration is reported, and recovered from', async () => {
    // This BIRD reads another file than the speaker writes, as after a wrong mount.
    const elsewhere = centre.lab.write('elsewhere.conf', readFileSync(node2.bird.config, 'utf8'));
    await node2.bird.process.stop();
    await node2.bird.start('-c', elsewhere);
    await announcedBy(address, 'node1', 'node2');
    writeFileSync(elsewhere, 'nonsense;');
    const delayed = await services.publish('delayed');
    await expect
      .poll(() => readiness('node2'))
      .toMatchObject({
        reason: 'ConfigurationRefused',
        message: expect.stringContaining('syntax error'),
      });
    expect(await router.announcers(address)).toEqual(['node1', 'node2']);
    rmSync(elsewhere);
    symlinkSync(node2.bird.config, elsewhere);
    await announcedBy(delayed, 'node1', 'node2');
    await expect.poll(() => readiness('node2')).toMatchObject({ status: 'True' });
  });
});

describe('a BGPPeer', () => {
  const routeOn = (session) =>
    router.bird.command(`show route ${address}/32 all protocol ${session}`);
  const sessionOn = (node) => node.bird.command('show protocols all');

  it('that is wrong hurts only itself', async () => {
    const spec = {
      ...site.peerSpec,
      peerAddress: '10.0.0.2',
      passwordSecret: { name: 'bgp-password' },
    };
    const { metadata } = await cluster.api.create(bgpPeers, { metadata: { name: 'broken' }, spec });
    await expect
      .poll(() => readiness('node1'))
      .toMatchObject({
        reason: 'InvalidPeer',
        message: expect.stringMatching(/^BGPPeer broken: Secret .*bgp-password does not exist/),
      });
    await cluster.api.delete(bgpPeers, metadata);

    // A bad edit of a working peer leaves its session as it was.
    await site.peer({ holdTime: '1s' });
    await expect.poll(async () => (await readiness('node1')).message).toContain('holdTime must be');
    await caughtUp('node1', 'node2');
    await site.peer();
    await expect.poll(() => readiness('node1')).toMatchObject({ status: 'True' });
  });

  it('is used only by the nodes that it selects', async () => {
    await site.peer({ nodeSelectors: [{ matchLabels: { 'kubernetes.io/hostname': 'node1' } }] });
    await announcedBy(address, 'node1');
    await expect.poll(async () => (await reportOf('node2')).established).toBe('0/0');
  });

  it('sets MD5, hold time, source address, BFD and graceful restart, and imports nothing', async () => {
    const { namespace } = (await reportOf('node1')).heartbeat;
    const extra = 'protocol static { ipv4; route 198.18.0.0/15 blackhole; }';
    await router.configure({ password: 'open; sesame', bfd: true, extra });
    const secret = await cluster.api.create(secrets, {
      metadata: { namespace, name: 'bgp-password' },
      stringData: { password: 'wrong' },
    });
    await site.peer({
      passwordSecret: { name: 'bgp-password' },
      nodeSelectors: [{ matchLabels: { 'kubernetes.io/hostname': 'node1' } }],
      sourceAddress: node1.address,
      holdTime: '30s',
      enableGracefulRestart: true,
      bfd: { receiveInterval: 1000, transmitInterval: 1000 },
    });
    await expect.poll(() => readiness('node1')).toMatchObject({ reason: 'SessionDown' });
    await cluster.api.patch(secrets, secret.metadata, { stringData: { password: 'open; sesame' } });
    await expect.poll(() => readiness('node1')).toMatchObject({ status: 'True' });

    await expect
      .poll(() => router.bird.command('show bfd sessions'))
      .toMatch(/10\.0\.0\.11 +lan +Up/);
    expect(await sessionOn(node1)).toMatch(/Hold timer: +[\d.]+\/30\n/);
    expect(await router.bird.command('show protocols all node1')).toMatch(
      /Neighbor capabilities[^]*Restart time: 120/,
    );
    await expect.poll(() => sessionOn(node1)).toMatch(/Import updates: +[1-9]/);
    expect(await node1.bird.command('show route')).not.toContain('198.18.');
    expect(node1.speaker.process.output()).not.toContain('sesame');
  });

  it('can be several hops away, on another port', async () => {
    const { edge } = centre;
    await edge.configure(`${readFileSync(edge.config, 'utf8')}
protocol bgp far { local port 1179 as 64500; neighbor ${router.uplink} port 2179 as 65001; multihop; passive;
  ipv4 { import none; export none; }; }`);
    const spec = {
      myASN: 65001,
      peerASN: 64500,
      peerAddress: '100.64.0.1',
      peerPort: 1179,
      ebgpMultiHop: true,
    };
    const nodeSelectors = [{ matchLabels: { 'kubernetes.io/hostname': 'node1' } }];
    const { metadata } = await cluster.api.create(bgpPeers, {
      metadata: { name: 'far' },
      spec: { ...spec, nodeSelectors },
    });
    await expect.poll(async () => (await reportOf('node1')).established).toBe('2/2');
    await cluster.api.delete(bgpPeers, metadata);
  });

  it("gets the pool's communities and, over iBGP, its local preference", async () => {
    await router.configure({ nodeAsn: router.asn });
    await site.peer({ myASN: router.asn });
    const communities = ['65000:7', 'large:65000:1:2'];
    await setPool(cluster, 'public', {
      addresses: ['203.0.113.0/24'],
      communities,
      localPref: 250,
    });
    const attributes =
      /local_pref: 250[^]*community: \(65000,7\)[^]*large_community: \(65000, 1, 2\)/;
    await expect.poll(() => routeOn('node2')).toMatch(attributes);

    // An address that leaves its pool is announced as before.
    await setPool(cluster, 'public', {
      addresses: ['203.0.113.128/25'],
      communities,
      localPref: 251,
    });
    await expect.poll(() => routeOn('node2')).toMatch(/local_pref: 251[^]*\(65000,7\)/);
  });
});

it('a deleted node withdraws, and its report goes with it', async () => {
  await announcedBy(address, 'node1', 'node2');
  await cluster.kubectl(['delete', 'node', 'node2']);
  await announcedBy(address, 'node1');
  await expect
    .poll(async () =>
      (await listAll(cluster.api, speakerReports)).map(({ metadata }) => metadata.name),
    )
    .toEqual(['node1']);
});
