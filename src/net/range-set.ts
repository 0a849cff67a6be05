import type { Ipv4, Ipv4Range } from './ipv4.ts';

/** A set of IPv4 addresses kept as sorted, merged ranges, so a /8 costs no more than a /24. */
export class RangeSet {
  readonly #ranges: Ipv4Range[] = [];

  constructor(ranges: Iterable<Ipv4Range> = []) {
    for (const range of [...ranges].sort((a, b) => a.first - b.first)) this.add(range);
  }

  static ofAddresses(addresses: Iterable<Ipv4>): RangeSet {
    return new RangeSet(Array.from(addresses, (first) => ({ first, last: first })));
  }

  get ranges(): readonly Ipv4Range[] {
    return this.#ranges;
  }

  get size(): number {
    return this.#ranges.reduce((sum, { first, last }) => sum + last - first + 1, 0);
  }

  has(address: Ipv4): boolean {
    return this.firstMissing(address) !== address;
  }

  overlaps({ first, last }: Ipv4Range): boolean {
    return (this.#ranges[this.#firstEndingAtOrAfter(first)]?.first ?? Infinity) <= last;
  }

  /** The lowest address at or above `from` that is not in the set. */
  firstMissing(from: Ipv4): Ipv4 {
    const range = this.#ranges[this.#firstEndingAtOrAfter(from)];
    return range && range.first <= from ? range.last + 1 : from;
  }

  add({ first, last }: Ipv4Range): void {
    const [start, touching] = this.#overlapping(first - 1, last + 1);
    this.#ranges.splice(start, touching.length, {
      first: Math.min(first, touching[0]?.first ?? first),
      last: Math.max(last, touching.at(-1)?.last ?? last),
    });
  }

  delete({ first, last }: Ipv4Range): void {
    const [start, overlapping] = this.#overlapping(first, last);
    const remainders = [
      { first: overlapping[0]?.first ?? first, last: first - 1 },
      { first: last + 1, last: overlapping.at(-1)?.last ?? last },
    ].filter((range) => range.first <= range.last);
    this.#ranges.splice(start, overlapping.length, ...remainders);
  }

  without(other: RangeSet): RangeSet {
    const rest = new RangeSet(this.#ranges);
    for (const range of other.ranges) rest.delete(range);
    return rest;
  }

  intersection(other: RangeSet): RangeSet {
    return this.without(this.without(other));
  }

  #overlapping(first: Ipv4, last: Ipv4): [start: number, ranges: Ipv4Range[]] {
    const start = this.#firstEndingAtOrAfter(first);
    let end = start;
    while ((this.#ranges[end]?.first ?? Infinity) <= last) end++;
    return [start, this.#ranges.slice(start, end)];
  }

  #firstEndingAtOrAfter(address: Ipv4): number {
    let low = 0;
    let high = this.#ranges.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#ranges[middle]?.last ?? Infinity) < address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
