import { aws } from './aws.ts';
import type { ProviderEntry } from './entry.ts';

export const providerEntries: readonly ProviderEntry[] = [aws];
