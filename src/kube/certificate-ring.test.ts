import { X509Certificate } from 'node:crypto';
import { expect, it } from 'vitest';
import { advanceRing, decodeRing, encodeRing, trustBundle } from './certificate-ring.ts';

const day = 86_400_000;
const settings = { host: 'hook.system.svc', lifetimeMs: 100 * day };
const start = Date.now();
const at = (ring, days, over = {}) =>
  advanceRing(ring, { ...settings, ...over }, start + days * day);
const expiry = ({ cert }) => Date.parse(new X509Certificate(cert).validTo);

it('stays as it is for half a lifetime, also after a trip through a Secret', async () => {
  const ring = decodeRing(encodeRing(await at(decodeRing(), 0)));
  expect(await at(ring, 49)).toBe(ring);
  expect((await at(ring, 51)).current).toEqual(ring.next);
});

it('serves only what the old bundle trusts, and trusts what was served before', async () => {
  let ring = await at(decodeRing(), 0);
  for (let days = 17; days < 500; days += 17) {
    const after = await at(ring, days);
    expect(trustBundle(ring)).toContain(after.current.cert);
    expect(trustBundle(after)).toContain(ring.current.cert);
    expect(expiry(after.current)).toBeGreaterThan(start + (days + 30) * day);
    ring = after;
  }
});

it('starts again when everything has expired, or is for another host', async () => {
  const ring = await at(decodeRing(), 0);
  for (const after of [await at(ring, 400), await at(ring, 1, { host: 'hook.other.svc' })]) {
    expect(trustBundle(ring)).not.toContain(after.current.cert);
    expect(after.previous).toBe('');
  }
});

it('replaces only the part that is damaged', async () => {
  const ring = await at(decodeRing(), 0);
  const wrongKey = { ...ring, current: { ...ring.current, key: ring.next.key } };
  expect((await at(wrongKey, 1)).current).toEqual(ring.next);
  const repaired = await at({ ...ring, next: { cert: 'rubbish', key: '' } }, 1);
  expect(repaired.current).toEqual(ring.current);
  expect(expiry(repaired.next)).toBeGreaterThan(expiry(ring.current));
});
