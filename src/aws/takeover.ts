import type { Api } from '../kube/api.ts';
import { leases } from '../kube/builtin.ts';
import { Election } from '../kube/leader.ts';
import { keyOf, type ObjectName } from '../kube/resource.ts';
import type { Runtime } from '../kube/runtime.ts';

export interface TakeoverSettings {
  readonly lease: Required<ObjectName>;
  /** A connection for the Lease alone, so that renewals never queue behind other work. */
  readonly connect: (runtime: Runtime) => Api;
}

/** Our own election leaves one contender, so all replicas share a name and none waits for another. */
export const takeoverIdentity = 'fairlead';

/** Holds the AWS Load Balancer Controller's Lease, so that the two never write at the same time. */
export class Takeover {
  readonly #election: Election;

  constructor(
    private readonly runtime: Runtime,
    private readonly settings: TakeoverSettings,
  ) {
    const { clock, log } = runtime;
    const api = settings.connect(runtime);
    this.#election = new Election({
      api,
      clock,
      log,
      identity: takeoverIdentity,
      lease: settings.lease,
      leaseSeconds: 15,
    });
  }

  assertHeld(): void {
    if (!this.#election.leading)
      throw new Error(`this replica does not hold ${keyOf(this.settings.lease)}`);
  }

  /** Runs `lead` whenever the Lease is ours, until `term` ends. */
  async run(lead: (term: AbortSignal) => Promise<void>, term: AbortSignal): Promise<void> {
    const { api, log } = this.runtime;
    const { lease } = this.settings;
    const holder = await api.get(leases, lease, term).then(
      (found) => found?.spec?.holderIdentity,
      // The election reports it.
      () => undefined,
    );
    if (holder && holder !== takeoverIdentity) {
      log.warn(
        { lease: keyOf(lease), holder },
        'waiting for the AWS Load Balancer Controller to give up its Lease',
      );
    }
    await this.#election.run(lead, term);
  }
}
