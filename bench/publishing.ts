// One Service at a time through the whole data centre: firewall, BGP, kube-proxy and a pod.
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../lab/cluster/cluster.ts';
import { startController } from '../lab/cluster/fairlead.ts';
import { setPodReady } from '../lab/cluster/kubelet.ts';
import { Services, setPool } from '../lab/cluster/services.ts';
import type { Lab } from '../lab/lab.ts';
import type { Endpoint } from '../lab/network/endpoint.ts';
import { startInternet } from '../lab/network/internet.ts';
import { Site } from '../lab/network/site.ts';
import { waitFor } from '../lab/wait.ts';
import { whenQuiet } from './processes.ts';
import { spread, type Results } from './results.ts';
import type { Settings } from './settings.ts';
import { sample } from './timing.ts';
import { watchAddresses, watchRoutes, watchRules } from './watching.ts';

const tryEveryMs = 5;
/** For both kube-proxies and the firewall to remove the last sample's Service. */
const cleanUpMs = 100;

/** Tries overlap, because one that is dropped would otherwise hide the moment of opening. */
async function firstReply(client: Endpoint, address: string, timeoutMs: number): Promise<number> {
  let at: number | undefined;
  const check = (): number | undefined => {
    if (at) return at;
    void client.fetch(address, 80, { timeoutMs: 250 }).then(
      (answer) => answer && (at ??= performance.now()),
      () => undefined,
    );
    return undefined;
  };
  return waitFor(`${address} to answer`, check, { intervalMs: tryEveryMs, timeoutMs });
}

export async function measurePublishing(
  lab: Lab,
  settings: Settings,
  results: Results,
): Promise<void> {
  const [cluster, internet] = await Promise.all([startCluster(lab), startInternet(lab)]);
  const site = await Site.start(cluster, internet);
  await setPool(cluster, 'bench', { addresses: ['198.18.0.0/15'] });
  await Promise.all([
    site.startPod(1, { name: 'web', labels: { app: 'web' } }),
    site.startPod(2, { name: 'local', labels: { app: 'local' }, ready: false }),
    startController(cluster, { providers: ['metal'] }),
    site.startFirewall(),
    site.peer(),
  ]);
  await site.whenEstablished();

  const done = new AbortController();
  const watching = { patience: settings.patience, signal: done.signal };
  const services = new Services(cluster);
  const addresses = await watchAddresses(cluster.api, 'default', watching);
  const routes = await watchRoutes(site.router.host, watching);
  const rules = await watchRules(site.router.host, watching);
  await internet.client.reach(await services.publish('warm-up'));
  await whenQuiet([cluster.controlPlane.apiServer], settings.patience);

  const times = await sample(settings, async (index) => {
    const name = `web-${index}`;
    await sleep(cleanUpMs);
    const started = performance.now();
    await services.create(name);
    const { at, value: address } = await addresses.take(name);
    const route = (await routes.take(address)).at;
    const rule = (await rules.take(address)).at;
    const reply = await firstReply(internet.client, address, settings.patience);
    await services.delete(name);
    await routes.take(`Deleted ${address}`);
    return {
      'Service created, to its address': at - started,
      'Service created, to its route': route - started,
      'Service created, to the first reply': reply - started,
      'Address, to its route': route - at,
      'Address, to its firewall rule': rule - at,
    };
  });
  for (const work of Object.keys(times[0] ?? {}) as (keyof (typeof times)[number])[]) {
    results.add(work, 'Fairlead', spread(times.map((each) => each[work])));
  }

  const spec = { externalTrafficPolicy: 'Local', selector: { app: 'local' } };
  const address = await services.publish('local', spec);
  const briefly = { ...settings, sampleTime: settings.sampleTime / 2 };
  const local = await sample(briefly, async () => {
    const started = performance.now();
    await setPodReady(cluster, { name: 'local' }, true);
    const { at } = await routes.take(address);
    await setPodReady(cluster, { name: 'local' }, false);
    await routes.take(`Deleted ${address}`);
    return at - started;
  });
  results.add('Pod ready under Local, through kube-proxy, to the route', 'Fairlead', spread(local));
  done.abort();
}
