import type { Priority, WorkQueue } from '../kube/queue.ts';
import type { Session } from './context.ts';

/** Most of a reconcile is spent waiting for Hetzner's actions. */
const workers = 16;

/** The objects of one kind that want a session. */
export interface Subjects {
  /** Empty until the caches have synced. */
  keys(): string[];
  /** `identity` tells the object from an earlier one under the same key. */
  find(key: string): { identity: string; open(): Session } | undefined;
}

/** Runs one session for each object, through a queue, for one term of leadership. */
export class Sessions {
  private readonly open = new Map<string, { identity: string; session: Session }>();

  constructor(
    private readonly queue: WorkQueue,
    private readonly subjects: Subjects,
  ) {}

  changed(key: string, priority: Priority = 'normal'): void {
    const known = this.open.get(key);
    if (known) known.session.outdated = true;
    this.queue.add(key, priority);
  }

  sweep(): void {
    for (const key of this.subjects.keys()) this.queue.add(key, 'background');
  }

  run(term: AbortSignal): Promise<void> {
    return this.queue.run(workers, (key) => this.reconcile(key), term);
  }

  private async reconcile(key: string): Promise<void> {
    const subject = this.subjects.find(key);
    if (!subject) {
      this.open.delete(key);
      return;
    }
    let known = this.open.get(key);
    if (known?.identity !== subject.identity) {
      known = { identity: subject.identity, session: subject.open() };
      this.open.set(key, known);
    }
    const againMs = await known.session.reconcile();
    if (againMs !== undefined) this.queue.addAfter(key, againMs, 'background');
  }
}
