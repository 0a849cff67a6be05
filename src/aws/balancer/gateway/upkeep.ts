import type { Clock } from '../../../kube/clock.ts';
import { isDeleting } from '../objects.ts';
import type { Cached } from '../objects.ts';
import type { Sources } from '../sources.ts';
import type { Writer } from '../writer.ts';
import { findBalancerConfig } from './configuration.ts';
import { state, withAll } from './status.ts';
import { familyOfController } from './types.ts';

/**
 * Accepts our GatewayClasses, and takes the finalizers of the AWS Load Balancer Controller off
 * objects that are being deleted. We set none there: a Gateway whose class or configuration is
 * missing is held.
 */
export async function keepUpGatewayObjects(
  sources: Sources,
  writer: Writer,
  clock: Clock,
): Promise<void> {
  const classes = sources.gatewayClasses.store
    .values()
    .filter(({ spec }) => familyOfController[spec.controllerName]);
  for (const gatewayClass of classes) {
    const ref = gatewayClass.spec.parametersRef;
    const found = ref && findBalancerConfig(ref, ref.namespace, sources.inputs);
    const accepted = state(
      'Accepted',
      found && 'reason' in found ? { ...found, reason: 'InvalidParameters' } : undefined,
    );
    await writer.status(gatewayClass, ({ status }) => ({
      conditions: withAll(status?.conditions, [accepted], gatewayClass, clock),
    }));
  }
  const inherited: [Cached[], string][] = [
    [classes, 'gateway.k8s.aws/gatewayclass'],
    [sources.balancerConfigs.store.values(), 'gateway.k8s.aws/loadbalancerconfigurations'],
    [sources.groupConfigs.store.values(), 'gateway.k8s.aws/targetgroupconfigurations'],
  ];
  for (const [objects, finalizer] of inherited) {
    for (const object of objects.filter(isDeleting))
      await writer.removeFinalizer(object, finalizer);
  }
}
