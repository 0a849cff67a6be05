/** The SDK's clients, in a chunk that is loaded at the first call. */
import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { STSClient } from '@aws-sdk/client-sts';

// The notice is about later versions of the SDK, and this one is bundled.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

export const clients = { elbv2: ElasticLoadBalancingV2Client, ec2: EC2Client, sts: STSClient };
