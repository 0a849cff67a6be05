import { expect, it } from 'vitest';
import { gatewayCrds } from '../../../lab/aws/balancers/crds.ts';
import { addApp } from '../../../lab/aws/app.ts';
import { shippedPolicy } from '../../../lab/aws/iam.ts';
import { addGatewayClasses, addIngress, nlb, stories } from '../manifests.ts';
import { eventually, partsOf, warns } from '../world.ts';

/** These begin in a cluster without the Gateway API, and end with it installed. */
export function restartScenarios(world) {
  it("runs bindings alone with --aws-balancers=none and only the bindings' policy", async () => {
    world.aws.controller.policy = shippedPolicy('bindings');
    const team = await world.team('ignored');
    await addIngress(team, 'web', { '/': 'web' });
    await world.start(['--aws-balancers=none']);
    const app = await addApp(world.site, 'alone');
    await app.bind(
      {},
      {
        labels: {
          'ingress.k8s.aws/stack-namespace': 'ignored',
          'ingress.k8s.aws/stack-name': 'web',
        },
      },
    );
    const target = await app.addPod('a');
    await eventually(() => expect(app.group.targets()).toEqual([target]));
    await app.unbind();
    await eventually(async () =>
      expect([app.group.targets(), await app.binding()]).toEqual([[], undefined]),
    );
    expect(world.cloud.calls.filter(({ error }) => error)).toEqual([]);
    await team.delete('Ingress', 'web');
    await world.controller.stop();
  });

  it('asks AWS nothing and logs no warning with no owner and no Gateway API, and names the policy once it needs it', async () => {
    const team = await world.team('denied');
    await team.addBackend('classless', { type: 'LoadBalancer' });
    await addIngress(team, 'foreign', { '/': 'web' }, {}, { ingressClassName: 'nginx' });
    const since = world.cloud.calls.length;
    await world.start();
    await eventually(async () =>
      expect(
        await world.controller.metric('fairlead_reconciles_total', {
          queue: 'aws-balancers',
          result: 'success',
        }),
      ).toBeGreaterThan(1),
    );
    // The one read is the bindings' sweep for security group rules that nothing needs.
    expect(
      world.cloud.calls
        .slice(since)
        .filter(({ action, error }) => error || action !== 'DescribeSecurityGroups'),
    ).toEqual([]);
    expect(world.controller.process.output()).not.toMatch(/"level":("warn"|"error"|[45]0)/);

    await addIngress(team, 'web', { '/': 'web' });
    await warns(
      team,
      'web',
      /FailedReconcile: DescribeLoadBalancers failed with AccessDenied.*balancers.json/,
    );
    await team.delete('Ingress', 'web');
    expect(await team.get('Ingress', 'web')).toBeUndefined();
    await team.delete('Service', 'classless');
    world.aws.controller.policy = shippedPolicy('bindings', 'balancers');
  });

  it('takes up Gateways when their CRDs arrive, and survives real kills and lost replies', async () => {
    await world.cluster.installCrds(gatewayCrds());
    await addGatewayClasses(world.cluster);
    await eventually(async () =>
      expect(await world.cluster.kubectl(['get', 'gatewayclass', 'alb', '-o', 'yaml'])).toMatch(
        /reason: Accepted/,
      ),
    );
    const restarts = [];
    const killAfter = (action) =>
      world.cloud.inject({
        action,
        times: 1,
        async after() {
          await world.controller.stop('SIGKILL');
          restarts.push(world.controller.start());
        },
      });
    for (const action of [
      'CreateSecurityGroup',
      'CreateTargetGroup',
      'CreateListener',
      'CreateRule',
    ])
      world.cloud.inject({ action, times: 1, loseReply: true });
    killAfter('CreateLoadBalancer');
    const teams = await Promise.all(
      stories.map(async ({ kind, create }) => {
        const team = await world.team(`killed-${kind.toLowerCase()}`);
        await world.serves(team, kind, (await create(team)).expected);
        await world.has(team, ...partsOf(kind));
        return team;
      }),
    );
    killAfter('DeleteLoadBalancer');
    await Promise.all(stories.map(({ kind }, index) => teams[index].delete(kind, 'web')));
    await Promise.all(stories.map(({ kind }, index) => world.isGone(teams[index], kind)));
    expect(await Promise.all(restarts)).toHaveLength(2);
    expect(world.balancers.tagged({ 'elbv2.k8s.aws/cluster': 'lab' })).toEqual([]);
    await world.controller.stop();
  });

  it('takes a classless Service without its webhook, under the flags for tags, types and security groups', async () => {
    const team = await world.team('flags');
    const web = await team.addBackend('web', { type: 'LoadBalancer' });
    await world.start([
      '--default-provider=aws',
      '--default-target-type=ip',
      '--default-load-balancer-scheme=internet-facing',
      '--default-tags=env=lab',
      '--external-managed-tags=cost',
      '--enable-backend-security-group=false',
    ]);
    const { description } = await world.serves(team, 'Service', [[{}, web]]);
    expect((await team.get('Service', 'web')).metadata.annotations).toEqual(
      nlb({ type: 'external' }),
    );
    expect([description.Scheme, world.balancers.tagged({ env: 'lab' }).length]).toEqual([
      'internet-facing',
      4,
    ]);
    await eventually(() =>
      expect(team.machine.securityGroup.rules.map(({ source }) => source)).toEqual(
        description.SecurityGroups,
      ),
    );

    const tags = Object.assign(world.account.tags.get(description.LoadBalancerArn), {
      cost: '7',
      stray: 'x',
    });
    await team.patch('Service', 'web', { metadata: { labels: { look: 'now' } } });
    await eventually(() => expect([tags.cost, tags.stray]).toEqual(['7', undefined]));
    await team.delete('Service', 'web');
    await world.isGone(team, 'Service');
    await world.controller.stop();
  });
}
