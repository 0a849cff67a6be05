import { expect, it } from 'vitest';
import { addApp } from '../../../lab/aws/app.ts';
import { targetGroupBindings } from '../../../src/aws/binding/resource.ts';
import { configMaps } from '../../../src/kube/builtin.ts';
import { eventually, from, isGone, otherAccount, rulesBecome, stateBecomes } from '../support.ts';

const keep = { annotations: { 'fairlead.dev/keep-targets': 'true' } };

export function deletionScenarios(world) {
  it('deregisters, and does not wait for the drain', async () => {
    const app = await addApp(world.site, 'delete');
    app.group.drainMs = 600_000;
    await app.addPod('a');
    await app.bind();
    await stateBecomes(app, 'Ready');
    await app.unbind();
    await isGone(app);
    expect(app.group.health()).toMatchObject([{ TargetHealth: { State: 'draining' } }]);
  });

  it('finishes when the group is gone', async () => {
    const app = await addApp(world.site, 'group-gone');
    await app.addPod('a');
    await app.bind({ networking: from('10.1.0.0/16', 8080) });
    await stateBecomes(app, 'Ready');
    world.site.aws.account.deleteTargetGroup(app.group.arn);
    await app.unbind();
    await isGone(app);
    expect(app.rules()).toEqual([]);
  });

  it('says why it waits and how to let go when the role is denied', async () => {
    const { group, spec, role } = otherAccount(world.site);
    const app = await addApp(world.site, 'denied', { group });
    const a = await app.addPod('a');
    await app.bind(spec);
    await stateBecomes(app, 'Ready');
    role.policy = { Statement: [] };
    await app.unbind();
    await stateBecomes(app, 'FailedCleanup');
    expect((await app.ready()).message).toMatch(/AccessDenied.*fairlead.dev\/keep-targets=true/);
    await eventually(async () => expect(await app.events()).toContain('FailedCleanup'));
    await app.patch(targetGroupBindings, 'web', { metadata: keep });
    await isGone(app);
    expect(group.targets()).toEqual([a]);
  });

  it('leaves targets and rules with keep-targets, until the note of the rules is deleted', async () => {
    const app = await addApp(world.site, 'keep');
    const a = await app.addPod('a');
    await app.bind({ networking: from('10.77.0.0/16', 8080) }, keep);
    await stateBecomes(app, 'Ready');
    await app.unbind();
    await isGone(app);
    // A sweep has been here when it has collected this.
    app.machine.securityGroup.rules.push({
      protocol: 'udp',
      from: 1,
      to: 1,
      source: '10.78.0.0/16',
      description: 'elbv2.k8s.aws/targetGroupBinding=shared',
    });
    await rulesBecome(app, 'tcp 8080-8080 10.77.0.0/16');
    expect(app.group.targets()).toEqual([a]);
    await app.delete(configMaps, 'fairlead-kept-rules-web');
    await rulesBecome(app);
  });
}
