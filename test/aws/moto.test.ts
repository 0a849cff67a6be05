// The ordinary flows against moto, which shares no code or assumption with our stand-in.
import * as ec2 from '@aws-sdk/client-ec2';
import * as elbv2 from '@aws-sdk/client-elastic-load-balancing-v2';
import { STS } from '@aws-sdk/client-sts';
import { beforeAll, describe, expect, it } from 'vitest';
import { startMoto } from '../../lab/aws/moto.ts';
import { startCluster } from '../../lab/cluster/cluster.ts';
import { startController } from '../../lab/cluster/fairlead.ts';
import { addNode, addPod, terminatePod } from '../../lab/cluster/kubelet.ts';
import { Lab } from '../../lab/lab.ts';
import { targetGroupBindings } from '../../src/aws/binding/resource.ts';
import { pods, services } from '../../src/kube/builtin.ts';
import { eventually, from } from './support.ts';

const namespace = 'default';
let cluster, moto, compute, balancing, VpcId, nodeGroup, balancerGroup, instance;

beforeAll(async () => {
  const lab = new Lab();
  [cluster, moto] = await Promise.all([startCluster(lab), startMoto()]);
  lab.onStop(() => moto.close());
  compute = new ec2.EC2(moto.clientConfig);
  balancing = new elbv2.ElasticLoadBalancingV2(moto.clientConfig);
  VpcId = (await compute.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc.VpcId;
  const { SubnetId } = (await compute.createSubnet({ VpcId, CidrBlock: '10.0.1.0/24' })).Subnet;
  const securityGroup = async (GroupName) =>
    (await compute.createSecurityGroup({ VpcId, GroupName, Description: GroupName })).GroupId;
  nodeGroup = await securityGroup('nodes');
  balancerGroup = await securityGroup('balancer');
  [instance] = (
    await compute.runInstances({
      ImageId: 'ami-12345678',
      MinCount: 1,
      MaxCount: 1,
      SubnetId,
      SecurityGroupIds: [nodeGroup],
    })
  ).Instances;
  await addNode(cluster, { name: 'node', providerID: `aws:///us-west-2a/${instance.InstanceId}` });
  await startController(cluster, {
    providers: ['aws'],
    env: moto.env,
    args: ['--aws-drift-interval=2s'],
  });
});

async function bound(name, { TargetType = 'ip', spec = {}, client = balancing, vpc = VpcId } = {}) {
  const { TargetGroups } = await client.createTargetGroup({
    Name: name,
    TargetType,
    VpcId: vpc,
    Protocol: 'TCP',
    Port: 80,
  });
  const { TargetGroupArn } = TargetGroups[0];
  const service = await cluster.api.create(services, {
    metadata: { namespace, name },
    spec: { type: 'NodePort', selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] },
  });
  const { metadata } = await cluster.api.create(targetGroupBindings, {
    metadata: { namespace, name },
    spec: { serviceRef: { name, port: 80 }, targetGroupName: name, ...spec },
  });
  return {
    TargetGroupArn,
    nodePort: service.spec.ports[0].nodePort,
    addPod: (pod, address, podSpec?) =>
      addPod(cluster, { name: pod, node: 'node', address, labels: { app: name }, spec: podSpec }),
    targetsBecome: (...targets) =>
      eventually(async () => {
        const { TargetHealthDescriptions } = await client.describeTargetHealth({ TargetGroupArn });
        expect(
          TargetHealthDescriptions.map(({ Target }) => `${Target.Id}:${Target.Port}`).sort(),
        ).toEqual(targets);
      }),
    async unbind() {
      await cluster.api.delete(targetGroupBindings, { namespace, name, uid: metadata.uid });
      await eventually(async () =>
        expect(await cluster.api.get(targetGroupBindings, metadata)).toBeUndefined(),
      );
    },
  };
}

describe.concurrent('against moto', () => {
  it('rolls pods, opens a gate, repairs drift and cleans up', async () => {
    const web = await bound('web');
    await web.addPod('old', '10.0.1.10');
    await web.targetsBecome('10.0.1.10:8080');
    await web.addPod('new', '10.0.1.11', {
      readinessGates: [{ conditionType: 'target-health.elbv2.k8s.aws/web' }],
    });
    await eventually(async () => {
      const { status } = await cluster.api.get(pods, { namespace, name: 'new' });
      expect(status.conditions).toContainEqual(
        expect.objectContaining({ type: 'target-health.elbv2.k8s.aws/web', status: 'True' }),
      );
    });
    await terminatePod(cluster, { name: 'old' });
    await balancing.registerTargets({
      TargetGroupArn: web.TargetGroupArn,
      Targets: [{ Id: '10.0.1.99', Port: 8080 }],
    });
    await web.targetsBecome('10.0.1.11:8080');
    await web.unbind();
    await web.targetsBecome();
  });

  it('registers an instance, and opens and closes its security group', async () => {
    const ingress = [from(balancerGroup, 30000, 32767), from('10.0.0.0/16', 443)].flatMap(
      (each) => each.ingress,
    );
    const nodes = await bound('nodes', {
      TargetType: 'instance',
      spec: { networking: { ingress } },
    });
    await nodes.targetsBecome(`${instance.InstanceId}:${nodes.nodePort}`);
    const permissions = async () =>
      (await compute.describeSecurityGroups({ GroupIds: [nodeGroup] })).SecurityGroups[0]
        .IpPermissions;
    expect((await permissions()).sort((a, b) => a.FromPort - b.FromPort)).toMatchObject([
      { FromPort: 443, ToPort: 443, IpRanges: [{ CidrIp: '10.0.0.0/16' }] },
      { FromPort: 30000, ToPort: 32767, UserIdGroupPairs: [{ GroupId: balancerGroup }] },
    ]);
    await nodes.unbind();
    expect(await permissions()).toEqual([]);
  });

  it("shares a group in another account, and leaves the owner's target", async () => {
    const RoleArn = 'arn:aws:iam::222222222222:role/targets';
    const { Credentials } = await new STS(moto.clientConfig).assumeRole({
      RoleArn,
      RoleSessionName: 'test',
    });
    const credentials = {
      accessKeyId: Credentials.AccessKeyId,
      secretAccessKey: Credentials.SecretAccessKey,
      sessionToken: Credentials.SessionToken,
    };
    const client = new elbv2.ElasticLoadBalancingV2({ ...moto.clientConfig, credentials });
    const { Vpc } = await new ec2.EC2({ ...moto.clientConfig, credentials }).createVpc({
      CidrBlock: '172.16.0.0/16',
    });
    const far = await bound('far', {
      client,
      vpc: Vpc.VpcId,
      spec: { iamRoleArnToAssume: RoleArn, multiClusterTargetGroup: true },
    });
    await client.registerTargets({
      TargetGroupArn: far.TargetGroupArn,
      Targets: [{ Id: '172.16.0.5', Port: 80 }],
    });
    await far.addPod('far', '10.0.1.20');
    await far.targetsBecome('10.0.1.20:8080', '172.16.0.5:80');
    await far.unbind();
    await far.targetsBecome('172.16.0.5:80');
  });
});
