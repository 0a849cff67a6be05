import fc from 'fast-check';

/** Each run starts real programs, so there are few, and they are not shrunk. */
export const runs = (numRuns: number) => ({ seed: 1, numRuns, endOnFailure: true });

export const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
export const publicAddress = fc.nat(7).map((host) => `203.0.113.${host}`);
/** Text that means something to nftables or BIRD. */
export const awkward = fc.constantFrom(
  '"',
  '\\',
  '}',
  '; accept',
  '\n',
  '# ',
  '/*',
  '$x',
  "'",
  'é',
);
