import { isDeepStrictEqual } from 'node:util';
import type * as elb from '@aws-sdk/client-elastic-load-balancing-v2';
import { randomHex, type Tags } from '../account.ts';
import type { Action } from '../cloud.ts';
import { Refusal } from '../wire.ts';
import {
  attributeList,
  changeAttributes,
  checkName,
  checkTags,
  invalid,
  type Balancer,
  type Balancers,
} from './state.ts';

const defaultAttributes = (type: string | undefined): Tags => ({
  'deletion_protection.enabled': 'false',
  'access_logs.s3.enabled': 'false',
  'access_logs.s3.bucket': '',
  'access_logs.s3.prefix': '',
  'load_balancing.cross_zone.enabled': String(type === 'application'),
  ...(type === 'application'
    ? {
        'idle_timeout.timeout_seconds': '60',
        'routing.http2.enabled': 'true',
        'routing.http.drop_invalid_header_fields.enabled': 'false',
      }
    : { 'dns_record.client_routing_policy': 'any_availability_zone' }),
});

function zonesOf(
  { account }: Balancers,
  ids: string[] = [],
  { Type, IpAddressType }: elb.LoadBalancer,
): elb.AvailabilityZone[] {
  const zones = ids.map((SubnetId) => {
    const subnet = account.subnets.get(SubnetId);
    if (!subnet) throw new Refusal('SubnetNotFound', `The subnet ID '${SubnetId}' is not valid`);
    if (IpAddressType !== 'ipv4' && !subnet.Ipv6CidrBlockAssociationSet?.length) {
      throw invalid('You must specify subnets with an associated IPv6 CIDR block');
    }
    return { SubnetId, ZoneName: subnet.AvailabilityZone };
  });
  if (new Set(zones.map((zone) => zone.ZoneName)).size < zones.length) {
    throw new Refusal(
      'InvalidConfigurationRequest',
      'A load balancer cannot be attached to multiple subnets in the same Availability Zone',
    );
  }
  if (zones.length < (Type === 'application' ? 2 : 1))
    throw invalid('Too few subnets in different Availability Zones were specified');
  return zones.sort((a, b) => a.SubnetId.localeCompare(b.SubnetId));
}

function checkSecurityGroups(
  { account }: Balancers,
  ids: string[],
  vpcId: string | undefined,
): void {
  if (ids.length > 5 || ids.some((id) => account.securityGroups.get(id)?.vpcId !== vpcId)) {
    throw new Refusal('InvalidSecurityGroup', 'One or more security groups are invalid');
  }
}

function describe(state: Balancers, { description }: Balancer): elb.LoadBalancer {
  const ready = Date.now() >= Number(description.CreatedTime) + state.provisionMs;
  return { ...description, State: { Code: ready ? 'active' : 'provisioning' } };
}

export function createLoadBalancer(state: Balancers, input: elb.CreateLoadBalancerInput): Balancer {
  const { account } = state;
  const {
    Type = 'application',
    Scheme = 'internet-facing',
    IpAddressType = 'ipv4',
    SecurityGroups,
  } = input;
  const name = checkName(input.Name);
  if (name.startsWith('internal-')) throw invalid("The name cannot begin with 'internal-'");
  const VpcId = account.subnets.get(input.Subnets?.[0] ?? '')?.VpcId;
  const AvailabilityZones = zonesOf(state, input.Subnets, { Type, IpAddressType });
  checkSecurityGroups(state, SecurityGroups ?? [], VpcId);
  const tags = checkTags(input.Tags);
  const settings = {
    LoadBalancerName: name,
    Type,
    Scheme,
    IpAddressType,
    SecurityGroups,
    VpcId,
    AvailabilityZones,
  };

  const twin = [...state.all.values()].find(
    ({ description }) => description.LoadBalancerName === name,
  );
  if (twin && isDeepStrictEqual({ ...twin.description, ...settings }, twin.description))
    return twin;
  if (twin)
    throw new Refusal(
      'DuplicateLoadBalancerName',
      `A load balancer with the same name '${name}' exists, but with different settings`,
    );
  const id = randomHex(16);
  const LoadBalancerArn = account.arn(
    'elasticloadbalancing',
    `loadbalancer/${Type.slice(0, 3)}/${name}/${id}`,
  );
  const DNSName =
    Type === 'network'
      ? `${name}-${id}.elb.${account.region}.amazonaws.com`
      : `${Scheme === 'internal' ? 'internal-' : ''}${name}-${parseInt(id.slice(0, 7), 16)}.${account.region}.elb.amazonaws.com`;
  const description = { ...settings, LoadBalancerArn, DNSName, CreatedTime: new Date() };
  const balancer = { description, attributes: defaultAttributes(Type), listeners: [] };
  state.all.set(LoadBalancerArn, balancer);
  account.tags.set(LoadBalancerArn, tags);
  return balancer;
}

export const loadBalancerActions = (state: Balancers): Record<string, Action> => ({
  CreateLoadBalancer: (input: elb.CreateLoadBalancerInput) => ({
    LoadBalancers: [describe(state, createLoadBalancer(state, input))],
  }),
  DescribeLoadBalancers(
    { LoadBalancerArns, Marker, PageSize }: elb.DescribeLoadBalancersInput,
    { cloud },
  ) {
    if ((LoadBalancerArns?.length ?? 0) > 20 || (PageSize ?? 0) > 400)
      throw invalid('Too many were asked for');
    const selected = LoadBalancerArns?.map((arn) => state.balancer(arn)) ?? [...state.all.values()];
    const [page, NextMarker] = cloud.page(selected, Marker, PageSize);
    return { LoadBalancers: page.map((balancer) => describe(state, balancer)), NextMarker };
  },
  DeleteLoadBalancer({ LoadBalancerArn = '' }: elb.DeleteLoadBalancerInput) {
    const balancer = state.all.get(LoadBalancerArn);
    if (balancer?.attributes['deletion_protection.enabled'] === 'true') {
      throw new Refusal(
        'OperationNotPermitted',
        `Load balancer '${LoadBalancerArn}' cannot be deleted because deletion protection is enabled`,
      );
    }
    if (balancer) state.remove(balancer);
    return {};
  },
  DescribeLoadBalancerAttributes: (input: elb.DescribeLoadBalancerAttributesInput) => ({
    Attributes: attributeList(state.balancer(input.LoadBalancerArn).attributes),
  }),
  ModifyLoadBalancerAttributes(input: elb.ModifyLoadBalancerAttributesInput) {
    const balancer = state.balancer(input.LoadBalancerArn);
    balancer.attributes = changeAttributes(
      balancer.attributes,
      defaultAttributes(balancer.description.Type),
      input.Attributes,
    );
    return { Attributes: attributeList(balancer.attributes) };
  },
  SetSubnets(input: elb.SetSubnetsInput) {
    const balancer = state.balancer(input.LoadBalancerArn);
    balancer.description.AvailabilityZones = zonesOf(state, input.Subnets, balancer.description);
    state.relink(balancer);
    return {};
  },
  SetIpAddressType({ LoadBalancerArn, IpAddressType }: elb.SetIpAddressTypeInput) {
    const { description } = state.balancer(LoadBalancerArn);
    zonesOf(
      state,
      description.AvailabilityZones?.map((zone) => zone.SubnetId ?? ''),
      { ...description, IpAddressType },
    );
    description.IpAddressType = IpAddressType;
    return {};
  },
  SetSecurityGroups({ LoadBalancerArn, SecurityGroups = [] }: elb.SetSecurityGroupsInput) {
    const { description } = state.balancer(LoadBalancerArn);
    if (!description.SecurityGroups?.length || SecurityGroups.length === 0) {
      throw new Refusal(
        'InvalidConfigurationRequest',
        'A load balancer cannot gain its first security group or lose its last',
      );
    }
    checkSecurityGroups(state, SecurityGroups, description.VpcId);
    description.SecurityGroups = SecurityGroups;
    return {};
  },
});
