import { expect, it } from 'vitest';
import { convertMetalLb } from './metallb.ts';

const object = (kind, name, spec, labels) => ({
  apiVersion: 'metallb.io/v1beta1',
  kind,
  metadata: { name, namespace: 'metallb-system', labels },
  spec,
});
const pool = object('IPAddressPool', 'public', { addresses: ['203.0.113.0/24'] }, { zone: 'a' });
const everything = object('BGPAdvertisement', 'all', {});
const session = { myASN: 65001, peerASN: 65000, peerAddress: '10.0.0.1' };
const peer = (extra) => object('BGPPeer', 'tor', { ...session, ...extra });

it('moves advertisements onto their pools, and BFD profiles into their peers', () => {
  const { objects, notes } = convertMetalLb([
    pool,
    object('Community', 'names', { communities: [{ name: 'inside', value: '65535:65281' }] }),
    object('BGPAdvertisement', 'zone', {
      ipAddressPoolSelectors: [{ matchLabels: { zone: 'a' } }],
      communities: ['inside', 'large:1:2:3'],
      localPref: 200,
      aggregationLength: 32,
    }),
    object('BFDProfile', 'fast', { receiveInterval: 100, echoMode: false }),
    peer({
      bfdProfile: 'fast',
      holdTime: '1m30s',
      keepaliveTime: '0s',
      passwordSecret: {},
      disableMP: false,
    }),
  ]);
  expect(objects.map(({ kind, spec }) => [kind, spec])).toEqual([
    ['AddressPool', { ...pool.spec, communities: ['65535:65281', 'large:1:2:3'], localPref: 200 }],
    ['BGPPeer', { ...session, holdTime: '1m30s', bfd: { receiveInterval: 100 } }],
  ]);
  expect(notes).toEqual([]);
});

it.each([
  [peer({ vrf: 'red' }), 'BGPPeer tor: vrf is not supported'],
  [peer({ peerAddress: '2001:db8::1' }), 'IPv6 is not supported'],
  [peer({ bfdProfile: 'absent' }), 'BFDProfile absent is not in the input'],
  [peer({ passwordSecret: { name: 'md5' } }), 'copy Secret metallb-system/md5'],
  [
    object('BGPAdvertisement', 'some', { peers: ['tor'] }),
    'BGPAdvertisement some: peers is not supported',
  ],
  [object('BGPAdvertisement', 'some', { nodeSelectors: [{}] }), 'nodeSelectors is not supported'],
  [object('BGPAdvertisement', 'some', { aggregationLength: 24 }), 'every route is a /32'],
  [object('BGPAdvertisement', 'some', { communities: ['nameless'] }), 'community "nameless"'],
  [object('IPAddressPool', 'six', { addresses: ['2001:db8::/64'] }), 'IPv6 is not supported'],
  [object('L2Advertisement', 'arp', {}), 'layer 2 mode is not supported'],
  [object('FRRConfiguration', 'raw', {}), 'FRRConfiguration raw: this kind is not converted'],
])('names what it cannot carry over: %#', (manifest, note) => {
  expect(convertMetalLb([pool, everything, manifest]).notes).toEqual([
    expect.stringContaining(note),
  ]);
});

it('never prints a password', () => {
  const conversion = convertMetalLb([peer({ password: 'sesame' })]);
  expect(conversion.objects[0].spec.passwordSecret).toEqual({ name: 'bgp-tor' });
  expect(JSON.stringify(conversion)).not.toContain('sesame');
});
