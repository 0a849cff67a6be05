import { text } from 'node:stream/consumers';
import { numbers } from '../../lab/aws/fleet.ts';
import type { Site } from '../../lab/network/site.ts';
import { inParallel, waitFor } from '../../lab/wait.ts';
import { endpointSlices, services } from '../../src/kube/builtin.ts';
import { pathOf } from '../../src/kube/resource.ts';
import { whenQuiet } from '../processes.ts';
import { count, duration, percentile, spread } from '../results.ts';
import type { Settings } from '../settings.ts';
import { sample, TimedOut, type Sightings } from '../timing.ts';
import { follow, watchAddresses, watchRoutes, watchRules, type Watching } from '../watching.ts';
import { namespace, type Contender, type Running } from './contender.ts';
import { endpointsOnNode, plantedName, type Population } from './population.ts';

const createsInFlight = 16;

/** The measurements of one contender on the Services that are in place. Each gives its figure. */
export class Trial {
  controller?: Running;
  readonly #done = new AbortController();
  readonly #watching: Watching;
  #addresses?: Promise<Sightings<string>>;
  #created = 0;

  constructor(
    private readonly site: Site,
    private readonly population: Population,
    private readonly contender: Contender,
    private readonly settings: Settings,
  ) {
    this.#watching = { patience: settings.patience, signal: this.#done.signal };
  }

  async end(): Promise<void> {
    this.#done.abort();
    await this.controller?.stop();
  }

  /** Starts the controller, and returns the name of a Service that it has served. */
  async start(): Promise<string> {
    this.controller ??= await this.contender.startController();
    const { name } = await this.#publish();
    await this.#whenQuiet();
    return name;
  }

  async burst(): Promise<number> {
    const addresses = await this.#watchAddresses();
    const names = numbers(this.settings.burst).map((index) => `burst-${index}`);
    const started = performance.now();
    await inParallel(names, createsInFlight, (name) => this.population.create(name));
    const sightings = await Promise.all(names.map((name) => addresses.take(name)));
    const given = new Set(sightings.map(({ value }) => value));
    if (given.size < names.length) throw new Error('an address was given out twice');
    return Math.max(...sightings.map(({ at }) => at)) - started;
  }

  /** From starting the process, until a Service that came while it was down has its address. */
  async restart(): Promise<string> {
    const addresses = await this.#watchAddresses();
    const { api } = this.site.cluster;
    let ownWrites = 0;
    await follow(api, services, { namespace, ...this.#watching }, ({ metadata }, type) => {
      if (type === 'MODIFIED' && metadata.name.startsWith('waiting-')) ownWrites++;
    });
    const writesBefore = await this.#serviceWrites();
    const times = await sample(
      { ...this.settings, samples: this.settings.rounds },
      async (index) => {
        await this.controller?.stop();
        await this.population.create(`waiting-${index}`);
        const started = performance.now();
        this.controller = await this.contender.startController();
        const { at } = await addresses.take(`waiting-${index}`);
        await this.#whenQuiet();
        return at - started;
      },
    );
    const others = Math.ceil(
      ((await this.#serviceWrites()) - writesBefore - ownWrites) / times.length,
    );
    return `${duration(percentile(times, 0.5))}, ${count(others)} writes to others (n=${times.length})`;
  }

  async churn(size: number): Promise<string> {
    const { transport } = this.site.cluster;
    const deletable = numbers(size).map(plantedName);
    const times = await sample(this.settings, async () => {
      const path = pathOf(services, { namespace, name: deletable.shift() });
      await transport.json({ method: 'DELETE', path });
      const { name, started, at } = await this.#publish();
      deletable.push(name);
      return at - started;
    });
    return spread(times);
  }

  /** Makes a Service under `Local`, while the controller still runs, for `route` to use. */
  async publishLocal(): Promise<{ name: string; address: string }> {
    return this.#publish({ externalTrafficPolicy: 'Local' });
  }

  /** From writing the slice that shows a pod as ready, until the router's kernel has the route. */
  async route(local: { name: string; address: string }, speaker: Running): Promise<string> {
    const { cluster, router } = this.site;
    const { metadata } = await this.population.createSlice(local.name, false);
    const setReady = (ready: boolean): Promise<unknown> =>
      cluster.api.patch(
        endpointSlices,
        { namespace, name: local.name, uid: metadata.uid },
        { endpoints: endpointsOnNode(ready) },
      );
    await this.#whenAnnounced();
    await this.#whenQuiet(speaker);
    const routes = await watchRoutes(router.host, this.#watching);
    const times = await sample(this.settings, async () => {
      const started = performance.now();
      await setReady(true);
      const { at } = await routes.take(local.address);
      await setReady(false);
      await routes.take(`Deleted ${local.address}`);
      return at - started;
    });
    return spread(times);
  }

  /** From creating a Service, until the firewall's kernel has its port. */
  async rule(firewall: Running): Promise<string> {
    await this.#whenQuiet(firewall);
    const rules = await watchRules(this.site.router.host, this.#watching);
    const times = await sample(this.settings, async () => {
      const { started, address } = await this.#publish();
      return (await rules.take(address)).at - started;
    });
    return spread(times);
  }

  #watchAddresses(): Promise<Sightings<string>> {
    return (this.#addresses ??= watchAddresses(this.site.cluster.api, namespace, this.#watching));
  }

  async #publish(
    spec?: Parameters<Population['create']>[1],
  ): Promise<{ name: string; address: string; started: number; at: number }> {
    const addresses = await this.#watchAddresses();
    const name = `new-${this.#created++}`;
    const started = performance.now();
    await this.population.create(name, spec);
    const { at, value: address } = await addresses.take(name);
    return { name, address, started, at };
  }

  #whenQuiet(running = this.controller): Promise<void> {
    const { apiServer } = this.site.cluster.controlPlane;
    const processes = running?.process ? [apiServer, running.process] : [apiServer];
    return whenQuiet(processes, this.settings.patience);
  }

  async #whenAnnounced(): Promise<void> {
    const { services: wanted, patience } = this.settings;
    let routes = 0;
    const complete = async (): Promise<boolean> => {
      const reply = await this.site.router.bird.command('show route protocol node1 count');
      routes = Number(/^(\d+) of/m.exec(reply)?.[1] ?? 0);
      return routes >= wanted - this.settings.samples;
    };
    await waitFor('the routes', complete, { intervalMs: 500, timeoutMs: patience }).catch(() => {
      throw new TimedOut(`only ${count(routes)} routes after ${patience / 1000} s`);
    });
  }

  /** As the API server counts them, because a write that changes nothing shows in no watch. */
  async #serviceWrites(): Promise<number> {
    const request = { method: 'GET', path: '/metrics', accept: 'text/plain' } as const;
    const metrics = await text(await this.site.cluster.transport.open(request));
    const lines = metrics.matchAll(
      /^apiserver_request_total\{.*resource="services".*verb="(?:PUT|PATCH)".*\} (\S+)$/gm,
    );
    return Array.from(lines, ([, value]) => Number(value)).reduce((sum, each) => sum + each, 0);
  }
}
