// One lab and one controller, without webhooks. Each test has its own namespace, node and group.
import { beforeAll, describe, expect, it } from 'vitest';
import { shippedPolicy } from '../../lab/aws/iam.ts';
import { startAwsSite } from '../../lab/aws/site.ts';
import { Lab } from '../../lab/lab.ts';
import { accountScenarios } from './bindings/accounts.ts';
import { commandScenarios } from './bindings/commands.ts';
import { deletionScenarios } from './bindings/deletion.ts';
import { gateScenarios } from './bindings/gates.ts';
import { instanceScenarios } from './bindings/instances.ts';
import { networkingScenarios } from './bindings/networking.ts';
import { podScenarios } from './bindings/pods.ts';
import { sharingScenarios } from './bindings/sharing.ts';

const world = { site: undefined, controller: undefined };

beforeAll(async () => {
  world.site = await startAwsSite(new Lab());
  world.site.aws.cloud.pageSize = 2;
  world.controller = await world.site.startController();
});

describe.concurrent('bindings', () => {
  describe('ip targets', () => podScenarios(world));
  describe('instance targets', () => instanceScenarios(world));
  describe('readiness gates', () => gateScenarios(world));
  describe('security groups', () => networkingScenarios(world));
  describe('other accounts', () => accountScenarios(world));
  describe('shared groups', () => sharingScenarios(world));
  describe('deletion', () => deletionScenarios(world));
  describe('explain and status', () => commandScenarios(world));
});

describe('afterwards', () => {
  it('has needed every action of the IAM policy but the one for tag policies, and no other', () => {
    const { cloud, controller } = world.site.aws;
    const own = cloud.calls.filter(({ principal }) => principal === controller.arn);
    const granted = shippedPolicy('bindings', 'assume-role')
      .Statement.flatMap(({ Action }) => Action)
      .map((action) => action.split(':')[1]);
    expect([...new Set(own.map(({ action }) => action)), 'DescribeTags'].sort()).toEqual(
      granted.sort(),
    );
  });

  it('has never logged an external ID or put one in an event', async () => {
    const events = await world.site.cluster.kubectl(['get', 'events', '-A', '-o', 'json']);
    const said =
      world.controller.process.output() + events + (await world.controller.metricsText());
    expect(said).toContain('AssumeRole');
    expect(said).not.toMatch(/very-secret|wrong secret/);
  });
});
