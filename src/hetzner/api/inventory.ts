import type { Budget } from './budget.ts';
import { pageSize } from './cloud.ts';
import type { Balancer } from './model.ts';

/** How many times longer a list lasts while the budget is low. */
const lowBudgetStretch = 5;

/** Every balancer of one project, from one paged list that all reconciles share. */
export class Inventory {
  private balancers = new Map<number, Balancer>();
  private current = false;
  private rounds = 0;
  /** Of the token that listed last. */
  private budget: Budget | undefined;
  private loading: Promise<void> | undefined;
  /** Single reads made while a list is under way. They are newer than its pages may be. */
  private readonly readMeanwhile = new Map<number, Balancer | undefined>();

  /** A list lasts one round for each of its pages, so a larger project costs no more requests. */
  nextRound(): void {
    const pages = Math.max(1, Math.ceil(this.balancers.size / pageSize));
    const stretch = this.budget?.low ? lowBudgetStretch : 1;
    if (++this.rounds >= pages * stretch) this.current = false;
  }

  has(id: number): boolean {
    return this.balancers.has(id);
  }

  known(): Balancer[] {
    return [...this.balancers.values()];
  }

  /** Lists again if the last list has expired. */
  async load(list: () => Promise<Balancer[]>, budget: Budget): Promise<void> {
    if (this.current) return;
    const others = this.loading;
    if (others) {
      // That list may fail for a reason of its own, such as a token that was revoked.
      await others.catch(() => undefined);
      return this.load(list, budget);
    }
    this.budget = budget;
    this.loading = this.replace(list).finally(() => (this.loading = undefined));
    await this.loading;
  }

  /** Takes in a single read. Undefined means that the balancer is gone. */
  record(id: number, balancer: Balancer | undefined): void {
    if (this.loading) this.readMeanwhile.set(id, balancer);
    if (balancer) this.balancers.set(id, balancer);
    else this.balancers.delete(id);
  }

  private async replace(list: () => Promise<Balancer[]>): Promise<void> {
    this.readMeanwhile.clear();
    const listed = await list();
    this.balancers = new Map(listed.map((balancer) => [balancer.id, balancer]));
    for (const [id, balancer] of this.readMeanwhile) this.record(id, balancer);
    this.current = true;
    this.rounds = 0;
  }
}
