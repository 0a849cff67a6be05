const wellKnown = new Map([
  ['no-export', [65535, 65281]],
  ['no-advertise', [65535, 65282]],
]);

/** Two numbers for a standard BGP community, three for a large one. */
export function parseCommunity(input: string): number[] | undefined {
  const text = input.trim().toLowerCase();
  const large = /^large(:\d+){3}$/.test(text);
  if (!large && !/^\d+:\d+$/.test(text)) return wellKnown.get(text);
  const parts = text.replace('large:', '').split(':').map(Number);
  return parts.every((part) => part < 2 ** (large ? 32 : 16)) ? parts : undefined;
}
