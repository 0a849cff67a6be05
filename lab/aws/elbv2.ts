import type * as elb from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Account, Tags } from './account.ts';
import type { Action } from './cloud.ts';
import type { TargetGroup } from './target-group.ts';
import { Refusal } from './wire.ts';

export function findTargetGroup(account: Account, arn = ''): TargetGroup {
  if (!/^arn:aws:elasticloadbalancing:[\w-]+:\d{12}:targetgroup\/[\w-]+\/[0-9a-f]+$/.test(arn)) {
    throw new Refusal('ValidationError', `'${arn}' is not a valid target group ARN`);
  }
  if (arn.split(':')[4] !== account.id) {
    throw new Refusal('ValidationError', `'${arn}' is not a target group of this account`);
  }
  const group = account.targetGroups.get(arn);
  if (!group) throw new Refusal('TargetGroupNotFound', `Target groups '${arn}' not found`);
  return group;
}

const notFoundCodes: Record<string, string> = {
  targetgroup: 'TargetGroupNotFound',
  loadbalancer: 'LoadBalancerNotFound',
  listener: 'ListenerNotFound',
  'listener-rule': 'RuleNotFound',
};

function tagsOf(account: Account, arn: string): Tags {
  const tags = account.tags.get(arn);
  if (tags) return tags;
  const kind = arn.split(':')[5]?.split('/')[0] ?? '';
  throw new Refusal(notFoundCodes[kind] ?? 'ValidationError', `'${arn}' not found`);
}

function limited<T>(items: T[] | undefined, most: number, what: string): T[] {
  if (items?.length && items.length <= most) return items;
  throw new Refusal('ValidationError', `Between 1 and ${most} ${what} must be given`);
}

function selectGroups(account: Account, input: elb.DescribeTargetGroupsInput): TargetGroup[] {
  const { TargetGroupArns, Names, LoadBalancerArn } = input;
  if ([TargetGroupArns, Names, LoadBalancerArn].filter(Boolean).length > 1) {
    throw new Refusal('ValidationError', 'Give only one of ARNs, names and a load balancer');
  }
  if (TargetGroupArns) {
    return limited(TargetGroupArns, 20, 'ARNs').map((arn) => findTargetGroup(account, arn));
  }
  const all = [...account.targetGroups.values()];
  if (Names) {
    return limited(Names, 20, 'names').map((name) => {
      const group = all.find((each) => each.description.TargetGroupName === name);
      if (!group) throw new Refusal('TargetGroupNotFound', 'One or more target groups not found');
      return group;
    });
  }
  if (!LoadBalancerArn) return all;
  tagsOf(account, LoadBalancerArn);
  return all.filter((group) => group.description.LoadBalancerArns?.includes(LoadBalancerArn));
}

export const elbv2Actions: Record<string, Action> = {
  DescribeTargetGroups(input: elb.DescribeTargetGroupsInput, { account, cloud }) {
    const groups = selectGroups(account, input).map((group) => group.description);
    const [TargetGroups, NextMarker] = cloud.page(groups, input.Marker, input.PageSize);
    return { TargetGroups, NextMarker } satisfies elb.DescribeTargetGroupsOutput;
  },
  DescribeTargetHealth(input: elb.DescribeTargetHealthInput, { account }) {
    const health = findTargetGroup(account, input.TargetGroupArn).health(input.Targets);
    return { TargetHealthDescriptions: health } satisfies elb.DescribeTargetHealthOutput;
  },
  RegisterTargets(input: elb.RegisterTargetsInput, { account }) {
    findTargetGroup(account, input.TargetGroupArn).register(limited(input.Targets, 200, 'targets'));
    return {};
  },
  DeregisterTargets(input: elb.DeregisterTargetsInput, { account }) {
    const group = findTargetGroup(account, input.TargetGroupArn);
    group.deregister(limited(input.Targets, 200, 'targets'));
    return {};
  },
  DescribeTags(input: elb.DescribeTagsInput, { account }) {
    const TagDescriptions = limited(input.ResourceArns, 20, 'ARNs').map((ResourceArn) => {
      tagsOf(account, ResourceArn);
      return { ResourceArn, Tags: account.tagList(ResourceArn) };
    });
    return { TagDescriptions } satisfies elb.DescribeTagsOutput;
  },
  AddTags(input: elb.AddTagsInput, { account }) {
    for (const arn of limited(input.ResourceArns, 20, 'ARNs')) {
      const tags = tagsOf(account, arn);
      for (const { Key = '', Value = '' } of limited(input.Tags, 50, 'tags')) tags[Key] = Value;
    }
    return {};
  },
  RemoveTags(input: elb.RemoveTagsInput, { account }) {
    for (const arn of limited(input.ResourceArns, 20, 'ARNs')) {
      const tags = tagsOf(account, arn);
      for (const key of limited(input.TagKeys, 128, 'keys')) Reflect.deleteProperty(tags, key);
    }
    return {};
  },
};
