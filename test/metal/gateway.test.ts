import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { ownCrds } from '../../lab/cluster/cluster.ts';
import { ports } from '../../lab/network/agent-protocol.ts';
import { startDataCentre } from './data-centre.ts';
import { recordOf } from './ledger-view.ts';

const schemas = process.env.FAIRLEAD_SCHEMAS;
const apiVersion = 'gateway.networking.k8s.io/v1';

const route = (name) => ({
  apiVersion,
  kind: 'HTTPRoute',
  metadata: { name },
  spec: {
    parentRefs: [{ name: 'public' }],
    hostnames: [`${name}.example.com`],
    rules: [{ backendRefs: [{ name, port: 80 }] }],
  },
});

it('two hostnames share the address of a Traefik Gateway, which is released with it', async ({
  skip,
}) => {
  skip(
    !schemas,
    'Traefik needs the real Gateway API CRDs: set FAIRLEAD_SCHEMAS to a folder with gateway-crds.json',
  );
  const gatewayCrds = JSON.parse(
    readFileSync(path.join(schemas, 'gateway-crds.json'), 'utf8'),
  ).items;
  const { cluster, site, client, services } = await startDataCentre({
    crds: [...ownCrds(), ...gatewayCrds],
  });

  for (const name of ['shop', 'blog']) {
    await site.startPod(2, { name, labels: { app: name } });
    await services.create(name, {
      type: 'ClusterIP',
      selector: { app: name },
      ports: [{ name: 'http', port: 80, targetPort: ports.http }],
    });
  }
  await cluster.apply(
    {
      apiVersion,
      kind: 'GatewayClass',
      metadata: { name: 'traefik' },
      spec: { controllerName: 'traefik.io/gateway-controller' },
    },
    {
      apiVersion,
      kind: 'Gateway',
      metadata: { name: 'public' },
      spec: {
        gatewayClassName: 'traefik',
        listeners: [{ name: 'http', port: 8000, protocol: 'HTTP' }],
      },
    },
    route('shop'),
    route('blog'),
  );
  // Traefik makes no Service for a Gateway, so this is the one that other implementations would make.
  const uid = await cluster.kubectl(['get', 'gateway', 'public', '-o=jsonpath={.metadata.uid}']);
  const address = await services.publish(
    'gateway',
    { selector: { app: 'traefik' }, ports: [{ port: 80, targetPort: 8000 }] },
    { ownerReferences: [{ apiVersion, kind: 'Gateway', name: 'public', uid }] },
  );

  const { host } = await site.startPod(1, { name: 'traefik', labels: { app: 'traefik' } });
  await host.joinManagement();
  const traefik = [
    'traefik',
    '--entrypoints.web.address=:8000',
    '--global.checknewversion=false',
    '--global.sendanonymoususage=false',
    '--providers.kubernetesgateway.statusaddress.service.namespace=default',
    '--providers.kubernetesgateway.statusaddress.service.name=gateway',
  ];
  host.spawn('traefik', traefik, { KUBECONFIG: cluster.kubeconfig });

  for (const name of ['shop', 'blog']) {
    expect((await client.reach(address, 80, { hostname: `${name}.example.com` })).server).toBe(
      name,
    );
  }
  await expect
    .poll(() => cluster.kubectl(['get', 'gateway']))
    .toMatch(`traefik   ${address}   True`);
  await cluster.kubectl(['delete', 'gateway', 'public']);
  await expect.poll(() => recordOf(cluster, address)).toHaveProperty('released');
  await expect.poll(() => site.router.announcers(address)).toEqual([]);
});
