import type { Definition } from '../kube/crd.ts';

/** Every custom resource that Fairlead serves. */
export const definitions: readonly Definition[] = [];
