import { CloudClient } from './cloud.ts';
import type { Filter } from './cloud.ts';
import { HetznerError } from './errors.ts';
import { Inventory } from './inventory.ts';
import { Lookups } from './lookups.ts';
import type { Balancer, CloudServer } from './model.ts';
import type { Pace } from './pace.ts';
import type { Transport } from './transport.ts';

/** A Hetzner Cloud project as one token sees it: the client, and caches that spare the budget. */
export class Project {
  inventory = new Inventory();
  readonly lookups: Lookups;
  private failedList: { error: HetznerError; until: number } | undefined;

  constructor(
    readonly client: CloudClient,
    private readonly pace: Pace,
    private readonly inventoryHolding: (id: number) => Inventory | undefined,
  ) {
    this.lookups = new Lookups(pace);
  }

  /** From the shared list, which may be some rounds old. */
  async balancers(signal: AbortSignal): Promise<Balancer[]> {
    // A token that was revoked must not seem to work on the strength of another's list.
    if (this.client.budget.rejected) this.inventory = new Inventory();
    const { inventory } = this;
    await inventory.load(() => this.list(signal), this.client.budget);
    // Ids are unique across Hetzner, so two tokens that see the same one belong to one project.
    const [first] = inventory.known();
    const shared = (first && this.inventoryHolding(first.id)) ?? inventory;
    if (shared !== inventory) {
      for (const balancer of inventory.known()) shared.record(balancer.id, balancer);
      this.inventory = shared;
    }
    return shared.known();
  }

  /** Reads one balancer live. */
  async reread(id: number, signal: AbortSignal): Promise<Balancer | undefined> {
    const balancer = await this.client.getBalancer(id, signal);
    this.inventory.record(id, balancer);
    return balancer;
  }

  /** Asks live for balancers that the last list may be too old to hold. */
  async search(filter: Filter, signal: AbortSignal): Promise<boolean> {
    const found = await this.client.listBalancers(filter, signal);
    for (const balancer of found) this.inventory.record(balancer.id, balancer);
    return found.length > 0;
  }

  server(id: number, signal: AbortSignal): Promise<CloudServer | undefined> {
    return this.lookups.get(`server ${id}`, () => this.client.getServer(id, signal));
  }

  /** The id of the one network or certificate that matches. */
  idOf(
    kind: 'networks' | 'certificates',
    filter: Filter,
    signal: AbortSignal,
  ): Promise<number | undefined> {
    return this.lookups.get(`${kind} ${JSON.stringify(filter)}`, async () => {
      const ids = await this.client.listIds(kind, filter, signal);
      return ids.length === 1 ? ids[0] : undefined;
    });
  }

  /** A list that fails is not tried again by each of the objects that wait for it. */
  private async list(signal: AbortSignal): Promise<Balancer[]> {
    const { clock, syncMs } = this.pace;
    if (this.failedList && this.failedList.until > clock.elapsed()) throw this.failedList.error;
    try {
      return await this.client.listBalancers({}, signal);
    } catch (error) {
      // The client holds back by itself after an error that says how long.
      if (error instanceof HetznerError && error.retryAfterMs <= 0) {
        this.failedList = { error, until: clock.elapsed() + syncMs };
      }
      throw error;
    }
  }
}

const idleRoundsKept = 240;

/** The projects of all tokens in use. */
export class Projects {
  readonly #byToken = new Map<string, { project: Project; usedInRound: number }>();
  private round = 0;

  constructor(
    private readonly transport: Transport,
    private readonly pace: Pace,
  ) {}

  forToken(text: string): Project {
    const token = text.trim();
    if (!/^[!-~]+$/.test(token)) {
      throw new HetznerError(401, 'unauthorized', 'The token is empty or holds stray characters');
    }
    const project =
      this.#byToken.get(token)?.project ??
      new Project(new CloudClient(this.transport, token, this.pace), this.pace, (id) =>
        this.inventoryHolding(id),
      );
    this.#byToken.set(token, { project, usedInRound: this.round });
    return project;
  }

  /** Starts a round of looking for drift. A list that is now too old is made again when read. */
  nextRound(): void {
    const inventories = new Set<Inventory>();
    for (const [token, { project, usedInRound }] of this.#byToken) {
      if (this.round - usedInRound > idleRoundsKept) this.#byToken.delete(token);
      project.lookups.prune();
      inventories.add(project.inventory);
    }
    for (const inventory of inventories) inventory.nextRound();
    this.round++;
  }

  private inventoryHolding(id: number): Inventory | undefined {
    for (const { project } of this.#byToken.values()) {
      if (project.inventory.has(id)) return project.inventory;
    }
    return undefined;
  }
}
