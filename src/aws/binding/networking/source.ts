import { parsePrefix } from '../../../net/address.ts';

export interface Peer {
  ipBlock?: { cidr: string };
  securityGroup?: { groupID: string };
}

/** A canonical CIDR or a security group ID; nothing for a peer that is not exactly one of them. */
export function parseSource({ ipBlock, securityGroup }: Peer): string | undefined {
  if (ipBlock) return securityGroup ? undefined : parsePrefix(ipBlock.cidr)?.text;
  const id = securityGroup?.groupID.trim() ?? '';
  return /^sg-\w+$/.test(id) ? id : undefined;
}
