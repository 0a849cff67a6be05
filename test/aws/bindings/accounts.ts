import { expect, it } from 'vitest';
import { addApp } from '../../../lab/aws/app.ts';
import { deny, shippedPolicy } from '../../../lab/aws/iam.ts';
import {
  afterMoreReads,
  eventually,
  from,
  otherAccount,
  rulesBecome,
  stateBecomes,
} from '../support.ts';

const withoutZones = () => deny(shippedPolicy('target-group-owner'), 'ec2:*');
const zonesOf = (app) => app.group.health().map(({ Target }) => Target.AvailabilityZone);
const podZones = { registerTargetsWithPodAvailabilityZone: true };

export function accountScenarios(world) {
  it('registers with zone all, with four permissions and one session, and opens rules at home', async () => {
    const { group, spec, account } = otherAccount(world.site, { policy: withoutZones() });
    const app = await addApp(world.site, 'peered', { group });
    await app.addPod('a');
    await app.bind({ ...spec, networking: from('172.16.0.0/16', 8080) });
    await stateBecomes(app, 'Ready');
    await rulesBecome(app, 'tcp 8080-8080 172.16.0.0/16');
    expect(zonesOf(app)).toEqual(['all']);
    const { calls } = world.site.aws.cloud;
    expect(calls.filter(({ input }) => input.RoleArn === spec.iamRoleArnToAssume)).toHaveLength(1);
    expect(calls.filter((call) => call.account === account.id && call.error)).toEqual([]);
  });

  it("uses the owner's name for the pod's zone, and never registers a live target again", async () => {
    const { group, spec } = otherAccount(world.site);
    const app = await addApp(world.site, 'zones', { group });
    await app.addPod('before');
    await app.bind(spec);
    await stateBecomes(app, 'Ready');
    await app.edit(podZones);
    await stateBecomes(app, 'Ready');
    await app.addPod('after');
    await eventually(() => expect(zonesOf(app)).toEqual(['all', 'us-west-2b']));
    await app.edit({ registerTargetsWithPodAvailabilityZone: false });
    await afterMoreReads(app);
    expect(app.calls(/egisterTargets/).map(({ input }) => input.Targets.length)).toEqual([1, 1]);
  });

  it("sends no zone for a pod inside the group's VPC", async () => {
    const { group, spec } = otherAccount(world.site, { vpcId: world.site.aws.vpcId });
    const app = await addApp(world.site, 'shared-vpc', { group });
    await app.addPod('a');
    await app.bind({ ...spec, ...podZones });
    await stateBecomes(app, 'Ready');
    expect(app.calls(/^Register/).map(({ input }) => input.Targets[0].AvailabilityZone)).toEqual([
      undefined,
    ]);
  });

  it('logs a zone that cannot be translated, and falls back to all', async () => {
    const { group, spec } = otherAccount(world.site, { policy: withoutZones() });
    const app = await addApp(world.site, 'untranslated', { group });
    await app.addPod('untranslated');
    await app.bind({ ...spec, ...podZones });
    await stateBecomes(app, 'Ready');
    expect(zonesOf(app)).toEqual(['all']);
    expect(world.controller.process.output()).toMatch(
      /"pod":"untranslated".*UnauthorizedOperation.*zone all/,
    );
  });

  it('reports a zone that the balancer does not use, and registers the others', async () => {
    const { group, spec } = otherAccount(world.site);
    group.balancerZones = ['us-west-2b'];
    const app = await addApp(world.site, 'unused-zone', { group });
    const far = await world.site.addMachine('unused-zone-c', { zone: 'us-west-2c' });
    await app.addPod('near');
    await app.addPod('far', { node: far.name });
    await app.bind({ ...spec, ...podZones });
    await stateBecomes(app, 'TargetsRejected');
    expect((await app.ready()).message).toMatch(/pod far .*'us-west-2a' is not enabled/);
    await eventually(() => expect(zonesOf(app)).toEqual(['us-west-2b']));
  });

  it('reports a wrong external ID, and recovers', async () => {
    const { group, spec } = otherAccount(world.site);
    const app = await addApp(world.site, 'external-id', { group });
    await app.addPod('a');
    await app.bind({ ...spec, assumeRoleExternalId: 'wrong secret' });
    await stateBecomes(app, 'RoleDenied');
    expect((await app.ready()).message).not.toContain('wrong secret');
    await app.edit(spec);
    await stateBecomes(app, 'Ready');
  });

  it('is not slowed by throttling in another account', async () => {
    const { group, spec, account } = otherAccount(world.site);
    const end = world.site.aws.cloud.throttle(account.id, /^Register/, 0, 0);
    const slow = await addApp(world.site, 'throttled', { group });
    await slow.addPod('a');
    await slow.bind(spec);
    await eventually(() => expect(slow.calls(/^Register/).length).toBeGreaterThan(1));
    const app = await addApp(world.site, 'unthrottled');
    await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    expect(group.targets()).toEqual([]);
    end();
    await stateBecomes(slow, 'Ready');
  });
}
