import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../kube/clock.ts';
import { withCondition } from '../../kube/conditions.ts';
import type { Balancer } from '../api/model.ts';
import { creates } from '../balancer/plan.ts';
import type { Notice } from '../balancer/plan.ts';
import type { Options } from './annotations.ts';
import type { ServicePlan } from './plan.ts';
import type { ServiceView } from './view.ts';

export const readyCondition = 'fairlead.dev/LoadBalancerReady';

type Ingress = { hostname: string } | { ip: string; ipMode: 'Proxy' | 'VIP' };

export function ingressOf(balancer: Balancer, options: Options): Ingress[] {
  if (options.hostname) return [{ hostname: options.hostname }];
  const proxied =
    options['uses-proxyprotocol'] ?? balancer.listeners.some((one) => one.proxyprotocol);
  const addresses = [
    ...(balancer.publicInterface ? [balancer.ipv4] : []),
    ...(balancer.publicInterface && !options['ipv6-disabled'] ? [balancer.ipv6] : []),
    ...(options['disable-private-ingress'] ? [] : balancer.networks.map(({ ip }) => ip)),
  ];
  return addresses.flatMap((ip) => (ip ? [{ ip, ipMode: proxied ? 'Proxy' : 'VIP' }] : []));
}

/** Without a plan, Hetzner was not seen, and the addresses stay. Nothing if all is said already. */
export function statusPatch(
  { status }: ServiceView,
  plan: ServicePlan | undefined,
  notices: Notice[],
  clock: Clock,
): object | undefined {
  const fault = notices.find(({ level }) => level === 'fault');
  const conditions = withCondition(
    status?.conditions,
    {
      type: readyCondition,
      status: fault ? 'False' : 'True',
      reason: fault?.reason ?? 'Ready',
      message: fault?.message ?? `Load balancer ${plan?.balancer?.name ?? ''} serves it`,
    },
    clock,
  );
  const published = status?.loadBalancer?.ingress ?? [];
  let ingress = published;
  if (plan?.balancer && plan.options) ingress = ingressOf(plan.balancer, plan.options);
  else if (plan && creates(plan)) ingress = [];
  const same =
    isDeepStrictEqual(conditions, status?.conditions) && isDeepStrictEqual(ingress, published);
  return same ? undefined : { conditions, loadBalancer: { ingress } };
}
