/** An IPv4 address as an unsigned 32-bit number. */
export type Ipv4 = number;

/** The addresses from `first` to `last`, both included. */
export interface Ipv4Range {
  readonly first: Ipv4;
  readonly last: Ipv4;
}

// Leading zeros are refused: some programs read them as octal and others as decimal.
const octet = '(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
const dotted = new RegExp(`^${octet}\\.${octet}\\.${octet}\\.${octet}$`);

export function parseIpv4(text: string): Ipv4 | undefined {
  return dotted
    .exec(text.trim())
    ?.slice(1)
    .reduce((address, part) => address * 256 + Number(part), 0);
}

export function formatIpv4(address: Ipv4): string {
  return [address >>> 24, (address >>> 16) & 255, (address >>> 8) & 255, address & 255].join('.');
}

/** Host bits are dropped, as Kubernetes does. */
export function parseIpv4Cidr(text: string): Ipv4Range | undefined {
  const [, host = '', length] = /^(\S+)\/(3[0-2]|[12]?\d)$/.exec(text.trim()) ?? [];
  const address = parseIpv4(host);
  if (address === undefined) return undefined;
  const size = 2 ** (32 - Number(length));
  const first = address - (address % size);
  return { first, last: first + size - 1 };
}

/** Reads a CIDR, `first-last` or a single address. */
export function parseIpv4Range(text: string): Ipv4Range | undefined {
  if (text.includes('/')) return parseIpv4Cidr(text);
  const [from = '', to = from, ...rest] = text.split('-');
  const first = parseIpv4(from);
  const last = parseIpv4(to);
  if (first === undefined || last === undefined || first > last || rest.length > 0) {
    return undefined;
  }
  return { first, last };
}

export function formatIpv4Range({ first, last }: Ipv4Range): string {
  return first === last ? formatIpv4(first) : `${formatIpv4(first)}-${formatIpv4(last)}`;
}

/** The fewest CIDRs that cover exactly this range. */
export function rangeToCidrs({ first, last }: Ipv4Range): string[] {
  const cidrs: string[] = [];
  for (let start = first; start <= last;) {
    let bits = 32;
    while (start % 2 ** bits !== 0 || start + 2 ** bits - 1 > last) bits--;
    cidrs.push(`${formatIpv4(start)}/${32 - bits}`);
    start += 2 ** bits;
  }
  return cidrs;
}
