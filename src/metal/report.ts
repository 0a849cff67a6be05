import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { withCondition, type Condition } from '../kube/conditions.ts';
import { beat } from '../kube/heartbeat.ts';
import type { WorkQueue } from '../kube/queue.ts';
import type { Draft, KubeObject, OwnerReference, Resource } from '../kube/resource.ts';
import type { Runtime } from '../kube/runtime.ts';

export const heartbeatField = z
  .object({ namespace: z.string(), name: z.string() })
  .describe('The Lease that its writer renews. Once that has expired, the report is stale.');

interface Report extends KubeObject {
  report: { heartbeat: z.infer<typeof heartbeatField>; conditions: Condition[] };
}

export interface Fault {
  readonly reason: string;
  readonly message: string;
}

export interface Findings<T extends Report> {
  readonly fields: Omit<T['report'], 'heartbeat' | 'conditions'>;
  readonly fault: Fault | undefined;
}

export interface ReporterOptions<T extends Report> {
  readonly resource: Resource<T>;
  readonly name: string;
  readonly heartbeatMs: number;
  readonly owner?: () => OwnerReference | undefined;
  readonly findings: () => Findings<T>;
}

const delayMs = 500;
// A large report is written less often, so that reports stay a small share of the API's load.
const pausePerWriteTime = 10;
const bytesPerMs = 30;
const longestDelayMs = 10_000;

/** Publishes what one process has applied: one object and one Lease, however many Services. */
export class Reporter<T extends Report> {
  readonly #queue: WorkQueue;
  #delayMs = delayMs;

  constructor(
    private readonly runtime: Runtime,
    private readonly options: ReporterOptions<T>,
  ) {
    this.#queue = runtime.queue('report', { firstMs: 500, maxMs: 10_000 });
  }

  /** The findings may have changed. */
  touch(): void {
    this.#queue.addAfter(this.options.name, this.#delayMs);
  }

  async run(): Promise<void> {
    const { runtime } = this;
    const lease = { ...this.#lease, ownerReferences: this.#owners };
    this.#queue.add(this.options.name);
    await Promise.all([
      beat({ ...runtime, lease, intervalMs: this.options.heartbeatMs }, runtime.signal),
      this.#queue.run(1, () => this.#publish(), runtime.signal),
    ]);
  }

  get #lease(): { namespace: string; name: string } {
    const { resource, name } = this.options;
    const role = resource.kind.replace('Report', '').toLowerCase();
    return { namespace: this.runtime.namespace, name: `fairlead-${role}-${name}` };
  }

  get #owners(): OwnerReference[] | undefined {
    const owner = this.options.owner?.();
    return owner && [owner];
  }

  async #publish(): Promise<void> {
    const { api, clock, events, signal } = this.runtime;
    const { resource, name, owner, findings, heartbeatMs } = this.options;
    // Coming back restores a report that someone deleted.
    this.#queue.addAfter(name, heartbeatMs * 3, 'background');
    const ownerReferences = this.#owners;
    if (owner && !ownerReferences) return;
    const started = clock.elapsed();
    const current = await api.get(resource, { name }, signal);
    const { fields, fault } = findings();
    const ready = { type: 'Ready', status: fault ? 'False' : 'True' } as const;
    const conditions = withCondition(
      current?.report.conditions,
      { ...ready, reason: 'Applied', message: '', ...fault },
      clock,
    );
    const text = JSON.stringify({ ...fields, heartbeat: this.#lease, conditions });
    const report: unknown = JSON.parse(text);
    if (isDeepStrictEqual(report, current?.report)) return;
    const metadata = { ...current?.metadata, name, ownerReferences };
    const written = current
      ? await api.replace(resource, { ...current, metadata, report }, { signal })
      : await api.create(resource, { metadata, report } as unknown as Draft<T>, { signal });
    const pausesMs = [(clock.elapsed() - started) * pausePerWriteTime, text.length / bytesPerMs];
    this.#delayMs = Math.min(longestDelayMs, Math.max(delayMs, ...pausesMs));
    if (fault && fault.message !== current?.report.conditions[0]?.message) {
      events.warning(resource, written.metadata, fault.reason, fault.message);
    }
  }
}
