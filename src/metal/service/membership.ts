import { isDeepStrictEqual } from 'node:util';
import type { Logger } from '../../kube/log.ts';
import { ledgerMembers, type LedgerMember } from '../ledger/schema.ts';
import type { Books } from './books.ts';
import { planAddress } from './plan.ts';

const maxDisputed = 10_000;

/** Tells the ledger that this cluster has recorded every address that it already uses. */
export class Membership {
  #adoptedEpoch?: string;
  #warnedOf?: string;

  constructor(
    private readonly books: Books,
    private readonly log: Logger,
  ) {}

  /** Until this is true, this cluster gives out nothing. */
  get hasAdoptedAll(): boolean {
    return this.#adoptedEpoch === this.books.ledger.epoch;
  }

  /** Returns false while adoptions are still under way. */
  async report(signal: AbortSignal): Promise<boolean> {
    const { books } = this;
    const { ledger, identity } = books;
    const { epoch } = ledger;
    const plans = books
      .unrecorded()
      .map((service) => ({ service, plan: planAddress(service, books.situationOf(service)) }));
    if (plans.some(({ plan }) => plan.claim?.reason === 'Adopted')) return false;
    this.#adoptedEpoch = epoch;

    const member = ledger.members.get(identity.cluster);
    if (!member || this.#belongsToTwin(member, epoch)) return true;
    const disputed = plans.flatMap(({ service, plan }) =>
      plan.address ? [] : (service.address ?? []),
    );
    const status = {
      ...member.status,
      clusterUID: identity.clusterUID,
      reportedEpoch: epoch,
      ...(books.closed() ? {} : { openEpoch: epoch }),
      disputed: [...new Set(disputed)].sort().slice(0, maxDisputed),
    };
    if (!isDeepStrictEqual(status, member.status)) {
      const options = { subresource: 'status', signal } as const;
      ledger.members.accept(
        await ledger.api.patch(ledgerMembers, member.metadata, { status }, options),
      );
    }
    return true;
  }

  #belongsToTwin({ status }: LedgerMember, epoch: string): boolean {
    const { cluster, clusterUID } = this.books.identity;
    if (status?.reportedEpoch !== epoch || status.clusterUID === clusterUID) return false;
    if (this.#warnedOf !== status.clusterUID) {
      this.#warnedOf = status.clusterUID;
      this.log.warn(
        { cluster, clusterUID, otherUID: status.clusterUID },
        'another cluster has reported under this name; each keeps its own addresses, but give them different names',
      );
    }
    return true;
  }
}
