import type * as ec2 from '@aws-sdk/client-ec2';
import ipaddr from 'ipaddr.js';
import type { Account, Rule, SecurityGroup } from './account.ts';
import type { Action } from './cloud.ts';
import { describe } from './ec2.ts';
import { Refusal } from './wire.ts';

export function findSecurityGroup(account: Account, id = ''): SecurityGroup {
  const group = account.securityGroups.get(id);
  if (group) return group;
  throw new Refusal('InvalidGroup.NotFound', `The security group '${id}' does not exist`);
}

const identity = ({ protocol, from, to, source }: Rule): string =>
  [protocol, from, to, source].join(' ');

/** AWS stores a CIDR in canonical form, with its host bits cleared. */
function canonical(
  cidr: string | undefined,
  family: typeof ipaddr.IPv4 | typeof ipaddr.IPv6,
): string {
  if (!cidr || !family.isValidCIDR(cidr)) {
    throw new Refusal('InvalidParameterValue', `CIDR block ${cidr ?? ''} is malformed`);
  }
  return `${family.networkAddressFromCIDR(cidr).toString()}/${family.parseCIDR(cidr)[1]}`;
}

function toRules(permissions: ec2.IpPermission[] = []): Rule[] {
  const rules = permissions.flatMap((permission) => {
    const { IpProtocol: protocol = '', FromPort: from, ToPort: to } = permission;
    const hasPorts =
      from !== undefined && to !== undefined && from >= 0 && from <= to && to < 65536;
    if (['tcp', 'udp'].includes(protocol) ? !hasPorts : !/^(-1|icmp|icmpv6|\d+)$/.test(protocol)) {
      throw new Refusal('InvalidParameterValue', `Invalid protocol or ports for '${protocol}'`);
    }
    const rule = (source = '', description?: string): Rule => ({
      protocol,
      from,
      to,
      source,
      description,
    });
    return [
      ...(permission.IpRanges ?? []).map((r) =>
        rule(canonical(r.CidrIp, ipaddr.IPv4), r.Description),
      ),
      ...(permission.Ipv6Ranges ?? []).map((r) =>
        rule(canonical(r.CidrIpv6, ipaddr.IPv6), r.Description),
      ),
      ...(permission.UserIdGroupPairs ?? []).map((pair) => rule(pair.GroupId, pair.Description)),
      ...(permission.PrefixListIds ?? []).map((list) => rule(list.PrefixListId, list.Description)),
    ];
  });
  if (rules.length === 0) throw new Refusal('MissingParameter', 'No rule was given');
  if (new Set(rules.map(identity)).size < rules.length) {
    throw new Refusal('InvalidParameterValue', 'The same permission must not appear twice');
  }
  return rules;
}

/** Rules that share protocol and ports come back as one permission. */
function toPermissions(rules: Rule[], UserId: string): ec2.IpPermission[] {
  const permissions = new Map<string, ec2.IpPermission>();
  for (const rule of rules) {
    const { source, description: Description } = rule;
    const key = identity({ ...rule, source: '' });
    const each = permissions.get(key) ?? {
      IpProtocol: rule.protocol,
      FromPort: rule.from,
      ToPort: rule.to,
    };
    permissions.set(key, each);
    if (source.startsWith('sg-'))
      (each.UserIdGroupPairs ??= []).push({ GroupId: source, UserId, Description });
    else if (source.startsWith('pl-'))
      (each.PrefixListIds ??= []).push({ PrefixListId: source, Description });
    else if (source.includes(':')) (each.Ipv6Ranges ??= []).push({ CidrIpv6: source, Description });
    else (each.IpRanges ??= []).push({ CidrIp: source, Description });
  }
  return [...permissions.values()];
}

export const securityGroupActions: Record<string, Action> = {
  DescribeSecurityGroups(input: ec2.DescribeSecurityGroupsRequest, context) {
    const [groups, NextToken] = describe(context, input, {
      all: context.account.securityGroups,
      ids: input.GroupIds,
      notFound: 'InvalidGroup.NotFound',
      fields: {
        'vpc-id': (group) => [group.vpcId],
        'group-id': (group) => [group.id],
        'group-name': (group) => [group.name],
        'ip-permission.group-id': (group) => group.rules.map((rule) => rule.source),
      },
    });
    const SecurityGroups = groups.map((group) => ({
      GroupId: group.id,
      GroupName: group.name,
      Description: group.description,
      VpcId: group.vpcId,
      OwnerId: context.account.id,
      Tags: group.Tags,
      IpPermissions: toPermissions(group.rules, context.account.id),
    }));
    return { SecurityGroups, NextToken } satisfies ec2.DescribeSecurityGroupsResult;
  },
  AuthorizeSecurityGroupIngress(input: ec2.AuthorizeSecurityGroupIngressRequest, context) {
    const { account, cloud } = context;
    const group = findSecurityGroup(account, input.GroupId);
    const rules = toRules(input.IpPermissions);
    const present = new Set(group.rules.map(identity));
    for (const rule of rules) {
      if (present.has(identity(rule))) {
        throw new Refusal(
          'InvalidPermission.Duplicate',
          `The rule ${identity(rule)} already exists`,
        );
      }
      // A source may be in a peered account.
      const known = [...cloud.accounts.values()].some((each) =>
        each.securityGroups.has(rule.source),
      );
      if (rule.source.startsWith('sg-') && !known) findSecurityGroup(account, rule.source);
    }
    if (group.rules.length + rules.length > account.rulesPerSecurityGroup) {
      throw new Refusal(
        'RulesPerSecurityGroupLimitExceeded',
        'The maximum number of rules has been reached',
      );
    }
    group.rules.push(...rules);
    return { Return: true };
  },
  RevokeSecurityGroupIngress(input: ec2.RevokeSecurityGroupIngressRequest, { account }) {
    const group = findSecurityGroup(account, input.GroupId);
    const revoked = new Set(toRules(input.IpPermissions).map(identity));
    const kept = group.rules.filter((rule) => !revoked.has(identity(rule)));
    if (group.rules.length - kept.length < revoked.size) {
      throw new Refusal(
        'InvalidPermission.NotFound',
        'The rule does not exist in this security group',
      );
    }
    group.rules = kept;
    return { Return: true };
  },
};
