import { AwsWorld } from './aws/world.ts';
import { hetznerWorld } from './hetzner/world.ts';
import { MetalWorld } from './metal/world.ts';
import type { WorldMaker } from './run.ts';

export const worlds = {
  metal: (stage) => new MetalWorld(stage),
  aws: (stage) => new AwsWorld(stage),
  hetzner: hetznerWorld,
} satisfies Record<string, WorldMaker>;
