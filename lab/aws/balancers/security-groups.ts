import type * as ec2 from '@aws-sdk/client-ec2';
import type { Tags } from '../account.ts';
import type { Action } from '../cloud.ts';
import { findSecurityGroup } from '../security-groups.ts';
import { Refusal } from '../wire.ts';
import { checkTags, type Balancers } from './state.ts';

export function securityGroupLifeActions(state: Balancers): Record<string, Action> {
  const { account } = state;
  const tagsOf = (id: string): Tags => account.tags.get(findSecurityGroup(account, id).id) ?? {};
  return {
    CreateSecurityGroup({
      VpcId: vpcId = '',
      GroupName: name,
      Description: description,
      TagSpecifications,
    }: ec2.CreateSecurityGroupRequest) {
      if (!account.vpcs.has(vpcId))
        throw new Refusal('InvalidVpcID.NotFound', `The vpc ID '${vpcId}' does not exist`);
      if (
        ![name, description].every((text) => /^[\w .:/()#,@[\]+=&;{}!$*-]{1,255}$/.test(text ?? ''))
      ) {
        throw new Refusal('InvalidParameterValue', 'The name or the description is not valid');
      }
      if (
        [...account.securityGroups.values()].some(
          (group) => group.vpcId === vpcId && group.name === name,
        )
      ) {
        throw new Refusal(
          'InvalidGroup.Duplicate',
          `The security group '${name ?? ''}' already exists for VPC '${vpcId}'`,
        );
      }
      const tags = checkTags(
        TagSpecifications?.find(({ ResourceType }) => ResourceType === 'security-group')?.Tags,
      );
      return { GroupId: account.addSecurityGroup({ vpcId, name, description, tags }).id };
    },
    DeleteSecurityGroup({ GroupId }: ec2.DeleteSecurityGroupRequest) {
      const { id } = findSecurityGroup(account, GroupId);
      const used =
        state.isLingering(id) ||
        [...state.all.values()].some(({ description }) =>
          description.SecurityGroups?.includes(id),
        ) ||
        [...account.interfaces.values()].some((eni) =>
          eni.Groups?.some((group) => group.GroupId === id),
        ) ||
        [...account.securityGroups.values()].some(
          (group) => group.id !== id && group.rules.some(({ source }) => source === id),
        );
      if (used) throw new Refusal('DependencyViolation', `resource ${id} has a dependent object`);
      account.securityGroups.delete(id);
      account.tags.delete(id);
      return { Return: true };
    },
    CreateTags({ Resources = [], Tags }: ec2.CreateTagsRequest) {
      for (const id of Resources) Object.assign(tagsOf(id), checkTags(Tags));
      return {};
    },
    DeleteTags({ Resources = [], Tags = [] }: ec2.DeleteTagsRequest) {
      for (const id of Resources)
        for (const { Key = '' } of Tags) Reflect.deleteProperty(tagsOf(id), Key);
      return {};
    },
  };
}
