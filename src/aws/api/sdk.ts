/** The SDK's clients, in a chunk that is loaded at the first call. */
import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { STSClient } from '@aws-sdk/client-sts';

export const clients = { elbv2: ElasticLoadBalancingV2Client, ec2: EC2Client, sts: STSClient };
