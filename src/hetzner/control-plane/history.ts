import { targetKey } from '../api/model.ts';
import type { Pace } from '../api/pace.ts';
import { Durations } from '../balancer/durations.ts';
import type { Change, Notice } from '../balancer/plan.ts';
import type { Ownership } from './view.ts';

/** A target that returns once or twice is drift. After this many detaches it is a fight. */
const maxDetaches = 3;

/** What one cluster's recent past tells. A restart forgets it, which only delays its verdicts. */
export class History {
  private readonly detaches = new Map<string, { count: number; at: number }>();
  private readonly unseen = new Durations();
  private readonly lopsided = new Durations();

  constructor(private readonly pace: Pace) {}

  applied(change: Change): void {
    if (change.kind !== 'attach' && change.kind !== 'detach') return;
    const key = targetKey(change.target);
    const count = this.recentDetaches(key) + 1;
    if (change.kind === 'attach') this.detaches.delete(key);
    else this.detaches.set(key, { count, at: this.pace.clock.elapsed() });
  }

  /** A target among these changes that somebody keeps attaching again. */
  contested(changes: Change[]): string | undefined {
    return changes
      .flatMap((change) => (change.kind === 'detach' ? [targetKey(change.target)] : []))
      .find((key) => this.recentDetaches(key) >= maxDetaches);
  }

  forgetDetaches(): void {
    this.detaches.clear();
  }

  /** Keeps a vanished target on record for a while: an attach whose reply was lost may yet land. */
  withStragglers(stored: Ownership, next: Ownership): Ownership {
    if (stored.balancer !== next.balancer) return next;
    const now = this.pace.clock.elapsed();
    const gone = Object.entries(stored.targets).filter(
      ([key]) => !(key in next.targets) && this.recentDetaches(key) === 0,
    );
    this.unseen.update(
      gone.map(([key]) => key),
      now,
    );
    const kept = gone.filter(([key]) => this.unseen.of(key, now) < 8 * this.pace.syncMs);
    const targets = [...kept, ...Object.entries(next.targets)].sort(([a], [b]) => (a < b ? -1 : 1));
    return { ...next, targets: Object.fromEntries(targets) };
  }

  /** Those of the notices that have held for at least `ms`. */
  lasting(notices: Notice[], ms: number): Notice[] {
    const now = this.pace.clock.elapsed();
    this.lopsided.update(
      notices.map(({ message }) => message),
      now,
    );
    return notices.filter(({ message }) => this.lopsided.of(message, now) >= ms);
  }

  private recentDetaches(key: string): number {
    const longAgo = this.pace.clock.elapsed() - 120 * this.pace.syncMs;
    for (const [each, { at }] of this.detaches) if (at < longAgo) this.detaches.delete(each);
    return this.detaches.get(key)?.count ?? 0;
  }
}
