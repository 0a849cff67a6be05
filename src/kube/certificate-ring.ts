import { createPrivateKey, X509Certificate } from 'node:crypto';
import { selfSignedCertificate, type KeyPair } from './certificate.ts';

/**
 * Clients trust all three. The next certificate is trusted long before it is served, and the
 * previous one after, so replicas and API servers may learn of a rotation in any order.
 */
export interface Ring {
  readonly previous: string;
  readonly current: KeyPair;
  readonly next: KeyPair;
}

export interface RingSettings {
  readonly host: string;
  readonly lifetimeMs: number;
}

const expiryOf = ({ cert }: KeyPair): number => Date.parse(new X509Certificate(cert).validTo);

function isUsable(pair: KeyPair, host: string, now: number): boolean {
  try {
    const certificate = new X509Certificate(pair.cert);
    return (
      certificate.checkPrivateKey(createPrivateKey(pair.key)) &&
      certificate.checkHost(host) !== undefined &&
      expiryOf(pair) > now
    );
  } catch {
    return false;
  }
}

export const trustBundle = ({ previous, current, next }: Ring): string =>
  previous + current.cert + next.cert;

export const rotationTime = ({ current }: Ring, { lifetimeMs }: RingSettings): number =>
  expiryOf(current) - lifetimeMs / 2;

/** The ring as it should be now. Each certificate serves for half a lifetime. */
export async function advanceRing(ring: Ring, settings: RingSettings, now: number): Promise<Ring> {
  const { host, lifetimeMs } = settings;
  const make = (lifetimes: number): Promise<KeyPair> =>
    selfSignedCertificate([host], new Date(now + lifetimes * lifetimeMs));
  const serving = isUsable(ring.current, host, now);
  const hasNext = isUsable(ring.next, host, now);
  if (serving && !hasNext) return { ...ring, next: await make(1.5) };
  if (serving && now < rotationTime(ring, settings)) return ring;
  return {
    previous: serving ? ring.current.cert : '',
    current: hasNext ? ring.next : await make(1),
    next: await make(1.5),
  };
}

/** From a Secret's `data`, which may hold anything. */
export function decodeRing(data: Readonly<Record<string, string>> = {}): Ring {
  const text = (key: string): string => Buffer.from(data[key] ?? '', 'base64').toString();
  const pair = (name: string): KeyPair => ({ cert: text(`${name}.crt`), key: text(`${name}.key`) });
  return { previous: text('previous.crt'), current: pair('tls'), next: pair('next') };
}

export function encodeRing({ previous, current, next }: Ring): Record<string, string> {
  const texts = {
    'previous.crt': previous,
    'tls.crt': current.cert,
    'tls.key': current.key,
    'next.crt': next.cert,
    'next.key': next.key,
  };
  return Object.fromEntries(
    Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')]),
  );
}
