import { defineConfig } from 'vitest/config';

const scenario = {
  setupFiles: ['test/setup.ts'],
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000, interval: 50 } },
};
const withoutPackets = ['test/{aws,aws-balancer,hetzner,kube}/**/*.test.ts'];

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['{src,lab,bench,scripts}/**/*.test.ts'],
          isolate: false,
          testTimeout: 30_000,
        },
      },
      {
        extends: true,
        test: {
          ...scenario,
          name: 'scenarios-api',
          include: withoutPackets,
          // These mostly wait, so two labs fit on two cores.
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
      {
        extends: true,
        test: {
          ...scenario,
          name: 'scenarios-network',
          include: ['test/**/*.test.ts'],
          exclude: withoutPackets,
          // A data centre fills two cores, and the sandbox has room for one.
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
