import { finalizer } from '../../src/aws/binding/resource.ts';
import { inParallel } from '../wait.ts';
import type { App } from './app.ts';
import type { TargetGroup } from './target-group.ts';

export const numbers = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

/** Adds bindings as a controller and its webhook leave them, each with a group of its own. */
export async function addBindings(
  app: App,
  count: number,
  serviceOf: (i: number) => string = () => 'web',
): Promise<TargetGroup[]> {
  const { account, vpcId } = app.site.aws;
  const groups = numbers(count).map((i) =>
    account.addTargetGroup({ TargetGroupName: `${app.namespace}-${i}`, VpcId: vpcId }),
  );
  const filled = {
    targetType: 'ip',
    ipAddressType: 'ipv4',
    vpcID: vpcId,
    targetGroupProtocol: 'TCP',
  } as const;
  await inParallel(groups.entries(), 16, ([i, { arn }]) =>
    app.bind(
      { ...filled, targetGroupARN: arn, serviceRef: { name: serviceOf(i), port: 80 } },
      { name: `web-${i}`, finalizers: [finalizer] },
    ),
  );
  return groups;
}
