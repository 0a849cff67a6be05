import { DescribeVpcsCommand } from '@aws-sdk/client-ec2';
import { UsageError } from '../../kube/errors.ts';
import { AwsClient, type AwsSettings } from './client.ts';

/** The one VPC that has all of `tags`. */
export async function findVpcByTags(
  settings: AwsSettings,
  tags: Record<string, string>,
): Promise<string> {
  const Filters = Object.entries(tags).map(([key, value]) => ({
    Name: `tag:${key}`,
    Values: [value],
  }));
  const aws = new AwsClient(settings);
  const { Vpcs = [] } = await aws
    .send('ec2', new DescribeVpcsCommand({ Filters }))
    .finally(() => aws.close());
  const [id, ...others] = Vpcs.map(({ VpcId }) => VpcId);
  if (id && others.length === 0) return id;
  throw new UsageError(
    `${Vpcs.length} VPCs match --aws-vpc-tags; correct the tags, or give --aws-vpc-id`,
  );
}
