import {
  AuthorizeSecurityGroupIngressCommand,
  DescribeSecurityGroupsCommand,
  type Filter,
  type IpPermission,
  RevokeSecurityGroupIngressCommand,
} from '@aws-sdk/client-ec2';
import type { AwsApi, CallOptions } from '../../api/client.ts';
import { allPages, inBatches } from '../../api/pages.ts';
import { type ExistingRule, ownedDescription, type Rule } from './rules.ts';

export interface SecurityGroup {
  id: string;
  tags: Record<string, string>;
  rules: ExistingRule[];
}

function toRules(permission: IpPermission): ExistingRule[] {
  const { IpProtocol: protocol = '', FromPort: from = 0, ToPort: to = 65535 } = permission;
  const rule = (source = '', description = ''): ExistingRule => ({
    protocol,
    from,
    to,
    source,
    description,
  });
  return [
    ...(permission.IpRanges ?? []).map((each) => rule(each.CidrIp, each.Description)),
    ...(permission.Ipv6Ranges ?? []).map((each) => rule(each.CidrIpv6, each.Description)),
    ...(permission.UserIdGroupPairs ?? []).map((each) => rule(each.GroupId, each.Description)),
  ];
}

function toPermission({ protocol, from, to, source, description }: ExistingRule): IpPermission {
  const ports = { IpProtocol: protocol, FromPort: from, ToPort: to };
  const note = { Description: description };
  if (source.startsWith('sg-'))
    return { ...ports, UserIdGroupPairs: [{ GroupId: source, ...note }] };
  return source.includes(':')
    ? { ...ports, Ipv6Ranges: [{ CidrIpv6: source, ...note }] }
    : { ...ports, IpRanges: [{ CidrIp: source, ...note }] };
}

export function findSecurityGroups(
  aws: AwsApi,
  Filters: Filter[],
  options: CallOptions,
): Promise<SecurityGroup[]> {
  return allPages(async (NextToken) => {
    const page = await aws.send(
      'ec2',
      new DescribeSecurityGroupsCommand({ Filters, NextToken }),
      options,
    );
    const groups = page.SecurityGroups?.map((group) => ({
      id: group.GroupId ?? '',
      tags: Object.fromEntries((group.Tags ?? []).map(({ Key = '', Value = '' }) => [Key, Value])),
      rules: (group.IpPermissions ?? []).flatMap(toRules),
    }));
    return [groups, page.NextToken];
  });
}

/** Asks by filter, so that a group that is gone does not fail the rest. */
export async function readSecurityGroups(
  aws: AwsApi,
  ids: string[],
  options: CallOptions,
): Promise<SecurityGroup[]> {
  const reads = inBatches(ids, 200).map((Values) =>
    findSecurityGroups(aws, [{ Name: 'group-id', Values }], options),
  );
  return (await Promise.all(reads)).flat();
}

/** Returns the rules as they now exist. */
export async function grantRules(
  aws: AwsApi,
  GroupId: string,
  rules: Rule[],
  options: CallOptions,
): Promise<ExistingRule[]> {
  const granted = rules.map((rule) => ({ ...rule, description: ownedDescription }));
  const IpPermissions = granted.map(toPermission);
  await aws.send(
    'ec2',
    new AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions }),
    options,
  );
  return granted;
}

export async function revokeRules(
  aws: AwsApi,
  GroupId: string,
  rules: ExistingRule[],
  options: CallOptions,
): Promise<void> {
  const IpPermissions = rules.map(toPermission);
  await aws.send('ec2', new RevokeSecurityGroupIngressCommand({ GroupId, IpPermissions }), options);
}
