import * as z from 'zod';
import { describeIssues } from '../../kube/crd.ts';
import { labelSelectorSchema } from '../../kube/selector.ts';
import { bgpPeers, peerSpecSchema } from '../speaker/schema.ts';
import type { Source, Sources } from './source.ts';

const text = z.string().trim().optional();

const peerSchema = z.object({
  myASN: z.int(),
  peerASN: z.int().optional(),
  peerAddress: text,
  peerPort: z.int().optional(),
  sourceAddress: text,
  routerID: text,
  holdTime: text,
  keepaliveTime: text,
  nodeSelectors: z.array(labelSelectorSchema).optional(),
  ebgpMultiHop: z.boolean().optional(),
  enableGracefulRestart: z.boolean().optional(),
  password: z.string().optional(),
  passwordSecret: z.object({ name: z.string(), namespace: text }).optional(),
  bfdProfile: text,
});

const profileSchema = z.object({
  receiveInterval: z.int().optional(),
  transmitInterval: z.int().optional(),
  detectMultiplier: z.int().optional(),
});

function convertPeer(
  { name, namespace, spec, note }: Source<z.infer<typeof peerSchema>>,
  profiles: readonly Source<z.infer<typeof profileSchema>>[],
): object[] {
  const { password, bfdProfile, holdTime, keepaliveTime, ...same } = spec;
  if (same.peerAddress?.includes(':')) {
    note('the whole peer is left out, because IPv6 is not supported');
    return [];
  }
  const bfd = profiles.find((profile) => profile.name === bfdProfile)?.spec;
  if (bfdProfile && !bfd) note(`BFDProfile ${bfdProfile} is not in the input, so BFD is off`);
  // The speaker may read Secrets only in its own namespace, so the reference names none.
  const secret = same.passwordSecret?.name ?? (password ? `bgp-${name}` : undefined);
  if (password)
    note(`put its password in Secret ${secret ?? ''}, key "password", in Fairlead's namespace`);
  else if (secret) {
    const from = same.passwordSecret?.namespace ?? namespace ?? 'metallb-system';
    note(`copy Secret ${from}/${secret} to Fairlead's namespace`);
  }
  // MetalLB stores an unset time as zero.
  const unlessZero = (time?: string): string | undefined => (time === '0s' ? undefined : time);
  const parsed = peerSpecSchema.safeParse({
    ...same,
    holdTime: unlessZero(holdTime),
    keepaliveTime: unlessZero(keepaliveTime),
    passwordSecret: secret && { name: secret },
    bfd,
  });
  if (!parsed.success) {
    note(`the whole peer is left out (${describeIssues(parsed.error)})`);
    return [];
  }
  const { apiVersion, kind } = bgpPeers;
  return [{ apiVersion, kind, metadata: { name }, spec: parsed.data }];
}

export function convertPeers(sources: Sources): object[] {
  const profiles = sources.take('BFDProfile', profileSchema);
  return sources.take('BGPPeer', peerSchema).flatMap((peer) => convertPeer(peer, profiles));
}
