import { describe } from 'vitest';
import { balancerTests } from './control-plane/balancer.ts';
import { commandTests } from './control-plane/commands.ts';
import { faultTests } from './control-plane/faults.ts';
import { targetTests } from './control-plane/targets.ts';
import { writerTests } from './control-plane/writers.ts';
import { tokenOf, useSite } from './site.ts';

const site = useSite({
  args: ['--hetzner-unhealthy-after=500ms'],
  // A cluster that is always there shows when the controller has been over all of them.
  async prepare(site) {
    await site.workload('metronome').create();
    site.settle = () => site.sweeps(tokenOf('metronome'));
  },
});

describe.concurrent('targets', () => targetTests(site));
describe.concurrent('the load balancer', () => balancerTests(site));
describe.concurrent('one writer', () => writerTests(site));
describe.concurrent('commands', () => commandTests(site));
describe('faults', () => faultTests(site));
