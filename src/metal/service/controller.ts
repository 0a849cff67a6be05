import { childController } from '../../kube/abort.ts';
import { services } from '../../kube/builtin.ts';
import { sleep } from '../../kube/clock.ts';
import { beat } from '../../kube/heartbeat.ts';
import { gauge } from '../../kube/metrics.ts';
import { RetryAfter, type WorkQueue } from '../../kube/queue.ts';
import { keyOf } from '../../kube/resource.ts';
import type { Runtime } from '../../kube/runtime.ts';
import type { Store } from '../../kube/store.ts';
import { memberLease } from '../ledger/access.ts';
import { poolOf } from '../ledger/pools.ts';
import { isFree, isOf } from '../ledger/records.ts';
import type { PoolAdvertisement } from '../speaker/schema.ts';
import { AdvertisementMirror } from './advertisements.ts';
import { oldestFirst, type Books } from './books.ts';
import { Membership } from './membership.ts';
import { problem as describeProblem, type Problem } from './problems.ts';
import { ServiceReconciler } from './reconciler.ts';

export interface ControllerParts {
  readonly books: Books;
  readonly advertisements: Store<PoolAdvertisement, PoolAdvertisement>;
  readonly heartbeatMs: number;
}

const workers = 16;
const ledgerPatienceMs = 3000;
const adoptionPollMs = 50;
// Events expire after an hour, and a Service that waits should still say why.
const reminderMs = 30 * 60_000;
const reportKey = 'report';

/** One term of giving out addresses: decides which Services to reconcile, and when. */
export class ServiceController {
  readonly #queue: WorkQueue;
  readonly #reports: WorkQueue;
  readonly #mirrors: WorkQueue;
  readonly #membership: Membership;
  readonly #mirror: AdvertisementMirror;
  readonly #reconciler: ServiceReconciler;
  /** Services that wait for something outside themselves, in the order that they came. */
  readonly #troubled = new Map<string, Problem | undefined>();
  #heartbeat?: AbortController;
  #wakePlanned = false;
  #adoptingSince?: number;

  constructor(
    private readonly runtime: Runtime,
    private readonly parts: ControllerParts,
    private readonly term: AbortSignal,
  ) {
    const { books, advertisements } = parts;
    this.#queue = runtime.queue('addresses', { firstMs: 20, maxMs: 5000 });
    this.#reports = runtime.queue('membership', { firstMs: 100, maxMs: 5000 });
    this.#mirrors = runtime.queue('advertisements');
    this.#membership = new Membership(
      books,
      runtime.api,
      runtime.log,
      () => this.#reconciler.isAssigning,
    );
    this.#mirror = new AdvertisementMirror(runtime.api, books, advertisements);
    this.#reconciler = new ServiceReconciler({
      ...runtime,
      books,
      signal: term,
      beforeGivingFrom: (pool) => this.#mirror.ensure(pool, term),
      closed: () => this.#closed(),
    });
  }

  async run(): Promise<void> {
    const { term, runtime } = this;
    const { books, advertisements } = this.parts;
    this.#waitingGauge().reset();
    for (const store of [books.services, books.namespaces, advertisements]) {
      await store.whenSynced(term);
    }
    const ledgerSynced = books.ledger.whenSynced(term);
    // Without the ledger there is still one thing to do: tell new Services why they wait.
    await Promise.race([ledgerSynced, sleep(runtime.clock, ledgerPatienceMs, term)]);
    books.services.onChange(({ key, before, after }) => {
      this.#queue.add(key);
      const freed = before?.address !== after?.address ? before?.address : undefined;
      if (freed && !books.ledger.records.get(freed)?.holder) this.#wakeTroubled();
    }, term);
    if (!books.ledger.synced) this.#sweep();
    await Promise.all([
      this.#queue.run(workers, (key) => this.#reconcile(key), term),
      ledgerSynced.then(() => this.#followLedger()),
    ]).finally(() => this.#waitingGauge().reset());
  }

  async #followLedger(): Promise<void> {
    const { term } = this;
    const { books, advertisements } = this.parts;
    const { ledger } = books;
    const mirrorAll = (): void => {
      for (const name of [...ledger.poolSources.keys(), ...advertisements.keys()]) {
        this.#mirrors.add(name);
      }
    };
    const termsChanged = (): void => {
      this.#reports.add(reportKey);
      this.#wakeTroubled();
    };
    ledger.records.onChange(({ key, before, after }) => {
      for (const holder of [before?.holder, after?.holder]) {
        if (isOf(books.identity, holder)) this.#queue.add(keyOf(holder));
      }
      const concerned = [...books.services.by('address', key), ...books.services.by('wanted', key)];
      for (const service of oldestFirst(concerned)) this.#queue.add(service.key);
      if (isFree(after)) this.#wakeTroubled();
      if (before?.pool && !poolOf(ledger.pools, before.address)) this.#mirrors.add(before.pool);
    }, term);
    ledger.poolSources.onChange(mirrorAll, term);
    advertisements.onChange(({ key }) => this.#mirrors.add(key), term);
    for (const store of [ledger.poolSources, ledger.members, ledger.states]) {
      store.onChange(termsChanged, term);
    }
    books.namespaces.onChange(({ before, after }) => before && after && this.#wakeTroubled(), term);

    this.#reports.add(reportKey);
    mirrorAll();
    await Promise.all([
      this.#reports.run(1, () => this.#report(), term),
      this.#mirrors.run(2, (name) => this.#mirror.reconcile(name, term), term),
      Promise.resolve().then(() => this.#sweep()),
      this.#remind(),
    ]);
  }

  #closed(): Problem | undefined {
    const { books } = this.parts;
    if (this.#membership.hasAdoptedAll) return books.closed();
    const now = this.runtime.clock.elapsed();
    // Adoption is usually over at once, and then not worth a warning on every new Service.
    if (now - (this.#adoptingSince ??= now) < ledgerPatienceMs) {
      throw new RetryAfter(adoptionPollMs, 'addresses that are in use are adopted first');
    }
    return describeProblem('LedgerRebuilding', `${books.identity.cluster} has`);
  }

  #sweep(): void {
    const { books } = this.parts;
    for (const { key } of books.unrecorded()) this.#queue.add(key);
    for (const { holder } of books.ledger.records.values()) {
      if (isOf(books.identity, holder) && books.services.get(keyOf(holder))?.uid !== holder.uid) {
        this.#queue.add(keyOf(holder));
      }
    }
    const all = books.services.values();
    for (const { key } of oldestFirst(all.filter(({ address }) => !address))) this.#queue.add(key);
    for (const { key } of all) this.#queue.add(key, 'background');
  }

  async #reconcile(key: string): Promise<void> {
    const before = this.#troubled.get(key);
    // Listed from the start, so that an address freed during this reconcile is not missed.
    if (!this.parts.books.services.get(key)?.address) this.#troubled.set(key, before);
    const problem = await this.#reconciler.reconcile(key);
    if (problem) this.#troubled.set(key, problem);
    else this.#troubled.delete(key);
    if (before?.reason === problem?.reason) return;
    if (before) this.#waitingGauge().dec({ reason: before.reason });
    if (problem) this.#waitingGauge().inc({ reason: problem.reason });
    const disputes = /^(AddressConflict|AddressOutsidePools|SharedAddressUnsupported)$/;
    if ([before, problem].some((each) => disputes.test(each?.reason ?? ''))) {
      this.#reports.addAfter(reportKey, adoptionPollMs);
    }
  }

  #waitingGauge(): ReturnType<typeof gauge<'reason'>> {
    return gauge(this.runtime.metrics, {
      name: 'fairlead_services_with_problem',
      help: 'Bare-metal Services that lack what they asked for, by reason.',
      labelNames: ['reason'],
    });
  }

  #wakeTroubled(): void {
    if (this.#wakePlanned || this.#troubled.size === 0) return;
    this.#wakePlanned = true;
    queueMicrotask(() => {
      this.#wakePlanned = false;
      const store = this.parts.books.services;
      const views = [...this.#troubled.keys()].flatMap((key) => store.get(key) ?? []);
      for (const { key } of oldestFirst(views)) this.#queue.add(key, 'urgent');
    });
  }

  async #report(): Promise<void> {
    const { books, heartbeatMs } = this.parts;
    const { cluster } = books.identity;
    if (!books.ledger.members.get(cluster)) {
      this.#heartbeat?.abort();
      this.#heartbeat = undefined;
    } else if (!this.#heartbeat) {
      this.#heartbeat = childController(this.term);
      const options = {
        api: books.ledger.api,
        lease: memberLease(cluster),
        intervalMs: heartbeatMs,
      };
      void beat({ ...this.runtime, ...options }, this.#heartbeat.signal);
    }
    if (!(await this.#membership.report(this.term))) {
      throw new RetryAfter(adoptionPollMs, 'adoptions are under way');
    }
    if (this.#adoptingSince !== undefined) this.#wakeTroubled();
    this.#adoptingSince = undefined;
  }

  async #remind(): Promise<void> {
    const { clock, events } = this.runtime;
    for (;;) {
      await sleep(clock, reminderMs, this.term);
      if (this.term.aborted) return;
      for (const [key, problem] of this.#troubled) {
        const service = this.parts.books.services.get(key);
        if (service && problem) events.warning(services, service, problem.reason, problem.message);
      }
      // An address whose record vanished comes back into use with no event.
      this.#wakeTroubled();
    }
  }
}
