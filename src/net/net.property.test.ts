import { isIPv4 } from 'node:net';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseAddress, parsePrefix, prefixContains } from './address.ts';
import {
  formatIpv4,
  formatIpv4Range,
  parseIpv4,
  parseIpv4Cidr,
  parseIpv4Range,
  rangeToCidrs,
} from './ipv4.ts';
import { RangeSet } from './range-set.ts';

const address = fc.nat(2 ** 32 - 1);
const between = (ends) =>
  fc.tuple(ends, ends).map(([a, b]) => ({ first: Math.min(a, b), last: Math.max(a, b) }));
const padding = fc.constantFrom('', ' ', '\t', '\r\n', '\u00a0');
const nearMiss = fc
  .array(fc.constantFrom('0', '1', '00', '010', '255', '256', '0x1', '1e1', '-1', '+1', '', '１'), {
    minLength: 3,
    maxLength: 5,
  })
  .map((parts) => parts.join('.'));

it('takes for an IPv4 address what Node.js does', () => {
  fc.assert(
    fc.property(fc.oneof(nearMiss, fc.ipV4Extended(), fc.ipV4()), (text) => {
      expect(parseIpv4(text) !== undefined).toBe(isIPv4(text));
      expect(parseAddress(text)?.text).toBe(isIPv4(text) ? text : undefined);
    }),
    { numRuns: 500 },
  );
});

it('reads a range back, however it is padded', () => {
  fc.assert(
    fc.property(between(address), padding, padding, (range, outer, inner) => {
      const text = formatIpv4Range(range).replace('-', `${inner}-${inner}`);
      expect(parseIpv4Range(outer + text + outer)).toEqual(range);
    }),
  );
});

it('covers a range exactly, with CIDRs of which no two could be one', () => {
  fc.assert(
    fc.property(between(address), (range) => {
      const blocks = rangeToCidrs(range).map(parseIpv4Cidr);
      expect([...blocks.map(({ first }) => first), range.last + 1]).toEqual([
        range.first,
        ...blocks.map(({ last }) => last + 1),
      ]);
      for (const [index, { first, last }] of blocks.entries()) {
        const double = 2 * (last - first + 1);
        expect(first % double === 0 && blocks[index + 1]?.last === first + double - 1).toBe(false);
      }
    }),
  );
});

it('agrees with itself on what an IPv4 prefix holds', () => {
  fc.assert(
    fc.property(address, fc.nat(32), fc.nat(31), (host, length, bit) => {
      const cidr = `${formatIpv4(host)}/${length}`;
      const { first, last } = parseIpv4Cidr(cidr);
      const other = (host ^ (1 << bit)) >>> 0;
      const inside = bit < 32 - length;
      expect(first <= other && other <= last).toBe(inside);
      expect(prefixContains(parsePrefix(cidr), parseAddress(formatIpv4(other)))).toBe(inside);
      expect(parsePrefix(cidr).text).toBe(`${formatIpv4(first)}/${length}`);
    }),
  );
});

it('gives every spelling of an IPv6 address the text that a URL has', () => {
  const groups = fc.array(fc.oneof(fc.constant(0), fc.nat(0xffff)), { minLength: 8, maxLength: 8 });
  fc.assert(
    fc.property(groups, padding, (numbers, pad) => {
      const full = numbers.map((each) => each.toString(16).padStart(4, '0')).join(':');
      const short = new URL(`http://[${full}]`).hostname.slice(1, -1);
      for (const text of [full, full.toUpperCase(), short, short.toUpperCase()]) {
        expect(parseAddress(pad + text + pad)).toEqual({ family: 'ipv6', text: short });
        expect(parsePrefix(`${pad}${text}/128${pad}`)?.text).toBe(`${short}/128`);
      }
    }),
  );
});

it('never throws, and reads its own output back', () => {
  const text = fc.string({ unit: fc.constantFrom(...'019afF:./-% ', '::', '1.2.3.4', 'ffff:') });
  fc.assert(
    fc.property(
      fc.oneof(
        text,
        fc.ipV6(),
        fc.ipV6().map((each) => `${each}/64`),
      ),
      (input) => {
        for (const parse of [parseAddress, parsePrefix]) {
          const parsed = parse(input);
          if (parsed) expect(parse(parsed.text)).toEqual(parsed);
        }
      },
    ),
    { numRuns: 500 },
  );
});

it('keeps a set of ranges equal to a set of numbers', () => {
  const edits = fc.array(fc.tuple(fc.constantFrom('add', 'delete'), between(fc.nat(40))));
  const build = (list) => {
    const [ranges, numbers] = [new RangeSet(), new Set<number>()];
    for (const [verb, range] of list) {
      ranges[verb](range);
      for (let each = range.first; each <= range.last; each++) numbers[verb](each);
    }
    return [ranges, numbers] as const;
  };
  const all = Array.from({ length: 42 }, (_, index) => index);
  fc.assert(
    fc.property(edits.map(build), edits.map(build), ([a, inA], [b, inB]) => {
      const members = (set) => all.filter((each) => set.has(each));
      expect(members(a)).toEqual(members(inA));
      expect(b.ranges.some((range) => a.overlaps(range))).toBe(
        members(inA).some((each) => inB.has(each)),
      );
      expect(a.size).toBe(inA.size);
      expect(a.ranges.length).toBe(
        all.filter((each) => inA.has(each) && !inA.has(each - 1)).length,
      );
      expect(members(a.without(b))).toEqual(members(inA).filter((each) => !inB.has(each)));
      expect(members(a.intersection(b))).toEqual(members(inA).filter((each) => inB.has(each)));
    }),
  );
});
