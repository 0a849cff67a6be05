// The scenarios prove little unless the stand-in refuses what AWS refuses.
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { shippedPolicy } from '../iam.ts';
import { startAws } from '../server.ts';
import { addTaggedSubnets, serveBalancers } from './serve.ts';

const Tags = [{ Key: 'elbv2.k8s.aws/cluster', Value: 'lab' }];
const Conditions = [{ Field: 'path-pattern', PathPatternConfig: { Values: ['/*'] } }];
let aws, ec2, elb, Subnets, GroupId, LoadBalancerArn, ListenerArn, TargetGroupArn, Actions;

const createGroup = async (Name, more = {}) =>
  (
    await elb.createTargetGroup({
      Name,
      VpcId: aws.vpcId,
      Protocol: 'HTTP',
      Port: 80,
      Tags,
      ...more,
    })
  ).TargetGroups[0].TargetGroupArn;
const createBalancer = async (Name, more = {}) =>
  (await elb.createLoadBalancer({ Name, Subnets, SecurityGroups: [GroupId], Tags, ...more }))
    .LoadBalancers[0].LoadBalancerArn;
const listen = (more) =>
  elb.createListener({
    LoadBalancerArn,
    Port: 81,
    Protocol: 'HTTP',
    DefaultActions: Actions,
    ...more,
  });

beforeAll(async () => {
  aws = await startAws({ policy: shippedPolicy('balancers') });
  serveBalancers(aws);
  Subnets = addTaggedSubnets(aws).public;
  const {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: accessKeyId,
  } = aws.env;
  const config = {
    endpoint,
    region,
    credentials: { accessKeyId, secretAccessKey: 'lab' },
    maxAttempts: 1,
  };
  [ec2, elb] = [new EC2(config), new ElasticLoadBalancingV2(config)];
  GroupId = aws.account.addSecurityGroup({
    vpcId: aws.vpcId,
    tags: { 'elbv2.k8s.aws/cluster': 'lab' },
  }).id;
  [LoadBalancerArn, TargetGroupArn] = [await createBalancer('one'), await createGroup('one')];
  Actions = [{ Type: 'forward', TargetGroupArn }];
  ListenerArn = (await listen({ Port: 80 })).Listeners[0].ListenerArn;
  await elb.createRule({ ListenerArn, Priority: 1, Conditions, Actions });
});
afterAll(() => aws.close());

it('answers a repeated create with the same object', async () => {
  expect([await createBalancer('one'), await createGroup('one')]).toEqual([
    LoadBalancerArn,
    TargetGroupArn,
  ]);
});

it.each([
  ['DuplicateLoadBalancerName', () => createBalancer('one', { Scheme: 'internal' })],
  ['DuplicateTargetGroupName', () => createGroup('one', { Port: 81 })],
  ['ValidationError', () => createBalancer('two', { Subnets: Subnets.slice(0, 1) })],
  ['ValidationError', () => listen({ Protocol: 'HTTPS' })],
  [
    'IncompatibleProtocols',
    async () =>
      listen({
        DefaultActions: [
          { Type: 'forward', TargetGroupArn: await createGroup('tcp', { Protocol: 'TCP' }) },
        ],
      }),
  ],
  [
    'TargetGroupAssociationLimit',
    async () => listen({ LoadBalancerArn: await createBalancer('three') }),
  ],
  ['PriorityInUse', () => elb.createRule({ ListenerArn, Priority: 1, Conditions, Actions })],
  ['ResourceInUse', () => elb.deleteTargetGroup({ TargetGroupArn })],
  ['DependencyViolation', () => ec2.deleteSecurityGroup({ GroupId })],
  ['AccessDenied', () => createGroup('untagged', { Tags: undefined })],
  [
    'AccessDenied',
    () =>
      elb.addTags({
        ResourceArns: [
          aws.account.addTargetGroup({ TargetGroupName: 'foreign', VpcId: aws.vpcId }).arn,
        ],
        Tags,
      }),
  ],
  [
    'UnauthorizedOperation',
    () =>
      ec2.deleteSecurityGroup({ GroupId: aws.account.addSecurityGroup({ vpcId: aws.vpcId }).id }),
  ],
])('refuses with %s (%#)', async (code, call) => {
  await call().catch(() => undefined);
  expect(aws.cloud.calls.at(-1).error).toBe(code);
});
