import { messageOf } from '../../src/kube/errors.ts';
import { Dice } from './dice.ts';
import { MemoryServer } from './memory-server.ts';
import { SimulatedProcess } from './process.ts';
import { Timeline } from './timeline.ts';
import { longestDelayMs, Weather, type Climate } from './weather.ts';

/** What a world is played on: time, weather, servers and processes. It keeps the story of the run. */
export class Stage {
  readonly timeline = new Timeline();
  readonly dice: Dice;
  readonly weather: Weather;
  readonly servers: MemoryServer[] = [];
  /** Calls that changed something at a cloud. */
  cloudWrites = 0;
  /** The first invariant that was broken. */
  violation?: string;
  readonly #running = new Map<string, SimulatedProcess>();
  readonly #story: [ms: number, describe: () => string][] = [];

  constructor(seed: number, climate: Climate) {
    this.dice = new Dice(seed);
    this.weather = new Weather(this.dice, climate);
  }

  /** Edits, calls, watch events and kills so far. */
  get steps(): number {
    return this.#story.length;
  }

  /** Changes anywhere, heartbeats aside. */
  get writes(): number {
    const changes = this.servers.flatMap(({ history }) => history);
    return this.cloudWrites + changes.filter(({ plural }) => plural !== 'leases').length;
  }

  step(describe: () => string): void {
    this.#story.push([this.timeline.elapsed(), describe]);
  }

  story(): string[] {
    return this.#story.map(([ms, describe]) => `${(ms / 1000).toFixed(3)} ${describe()}`);
  }

  fail(violation: string): void {
    this.violation ??= violation;
  }

  addServer(name: string): MemoryServer {
    const server = new MemoryServer(name, this.timeline);
    this.servers.push(server);
    return server;
  }

  /** Starts a process, and again after each kill. */
  keepRunning(name: string, main: (process: SimulatedProcess) => Promise<unknown>): void {
    const process = new SimulatedProcess(this, name, () => {
      // As with a Lease, a successor waits longer than a request can be under way.
      const pauseMs = longestDelayMs + this.dice.below(1000);
      this.timeline.after(pauseMs, () => this.keepRunning(name, main));
    });
    this.#running.set(name, process);
    main(process).catch((error: unknown) => this.fail(`${name} crashed: ${messageOf(error)}`));
  }

  /** The moves that every world has. */
  readonly disturbances = {
    kill: (dice: Dice): void => dice.pick([...this.#running.values()])?.kill(),
    outage: (dice: Dice): void => {
      const name = dice.pick(this.servers)?.name ?? '';
      this.weather.down.add(name);
      this.timeline.after(dice.below(10_000), () => this.weather.down.delete(name));
    },
    compact: (): void => {
      for (const server of this.servers) server.compactedAt = server.history.length;
    },
  };
}
