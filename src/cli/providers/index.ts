import { aws } from './aws.ts';
import type { ProviderEntry } from './entry.ts';
import { hetzner } from './hetzner.ts';
import { metal } from './metal.ts';

export const providerEntries: readonly ProviderEntry[] = [metal, aws, hetzner];
