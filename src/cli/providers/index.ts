import type { ProviderEntry } from './entry.ts';

export const providerEntries: readonly ProviderEntry[] = [];
