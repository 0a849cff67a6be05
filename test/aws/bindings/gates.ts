import { expect, it } from 'vitest';
import { addApp } from '../../../lab/aws/app.ts';
import { services } from '../../../src/kube/builtin.ts';
import { eventually, isGone, stateBecomes, targetsBecome } from '../support.ts';

export function gateScenarios(world) {
  const gateBecomes = (app, pod, gate) =>
    eventually(async () => expect(await app.gate(pod)).toMatchObject(gate));

  it("registers a gated pod, and gives its gate AWS's verdict", async () => {
    const app = await addApp(world.site, 'gate');
    app.group.healthOf = () => 'initial';
    await app.bind();
    await targetsBecome(app, await app.addPod('a', { gated: true }));
    await gateBecomes(app, 'a', { status: 'False', reason: 'Elb.RegistrationInProgress' });
    app.group.healthOf = () => 'unhealthy';
    await gateBecomes(app, 'a', {
      status: 'False',
      reason: 'Target.FailedHealthChecks',
      message: 'Health checks failed',
    });
    app.group.healthOf = () => 'healthy';
    await gateBecomes(app, 'a', { status: 'True' });
  });

  it('opens the gates when the binding is deleted', async () => {
    const app = await addApp(world.site, 'gate-deleted');
    app.group.healthOf = () => 'unhealthy';
    await app.addPod('a', { gated: true });
    await app.addPod('starting', { gated: true, ready: false });
    await app.bind();
    await gateBecomes(app, 'a', { status: 'False' });
    await app.unbind();
    await isGone(app);
    expect([await app.gate('a'), await app.gate('starting')]).toMatchObject([
      { status: 'True' },
      { status: 'True' },
    ]);
  });

  it('opens the gates when a binding that never found its group is deleted', async () => {
    const app = await addApp(world.site, 'gate-no-group');
    await app.addPod('a', { gated: true });
    world.site.aws.account.deleteTargetGroup(app.group.arn);
    await app.bind({ targetType: 'ip' });
    await stateBecomes(app, 'TargetGroupNotFound');
    await app.unbind();
    await gateBecomes(app, 'a', { status: 'True' });
  });

  it('opens the gates when the Service is gone', async () => {
    const app = await addApp(world.site, 'gate-orphan');
    app.group.healthOf = () => 'unhealthy';
    await app.addPod('a', { gated: true });
    await app.bind();
    await gateBecomes(app, 'a', { status: 'False' });
    await app.delete(services);
    await gateBecomes(app, 'a', { status: 'True' });
    expect((await app.binding()).metadata.finalizers).toEqual(['elbv2.k8s.aws/resources']);
  });
}
