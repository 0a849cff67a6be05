import ipaddr from 'ipaddr.js';
import { formatIpv4, parseIpv4 } from './ipv4.ts';

export type Family = 'ipv4' | 'ipv6';

/** An address of either family. Equal addresses have equal `text`. */
export interface Address {
  readonly family: Family;
  readonly text: string;
}

/** A CIDR of either family, without host bits. Equal prefixes have equal `text`. */
export interface Prefix {
  readonly family: Family;
  readonly text: string;
}

export function parseAddress(input: string): Address | undefined {
  const text = input.trim();
  const ipv4 = parseIpv4(text);
  if (ipv4 !== undefined) return { family: 'ipv4', text: formatIpv4(ipv4) };
  const embedded = text.slice(text.lastIndexOf(':') + 1);
  if (embedded.includes('.') && parseIpv4(embedded) === undefined) return undefined;
  if (text.includes('%') || !ipaddr.IPv6.isValid(text)) return undefined;
  return { family: 'ipv6', text: ipaddr.IPv6.parse(text).toRFC5952String() };
}

export function parsePrefix(input: string): Prefix | undefined {
  const [, host = '', length = ''] = /^(\S+)\/(0|[1-9]\d{0,2})$/.exec(input.trim()) ?? [];
  const address = parseAddress(host);
  if (!address || Number(length) > (address.family === 'ipv4' ? 32 : 128)) return undefined;
  const cidr = `${address.text}/${length}`;
  const network =
    address.family === 'ipv4'
      ? ipaddr.IPv4.networkAddressFromCIDR(cidr).toString()
      : ipaddr.IPv6.networkAddressFromCIDR(cidr).toRFC5952String();
  return { family: address.family, text: `${network}/${length}` };
}

export function prefixContains(prefix: Prefix, address: Address): boolean {
  return (
    prefix.family === address.family &&
    ipaddr.parse(address.text).match(ipaddr.parseCIDR(prefix.text))
  );
}
