import type { Service } from '../kube/builtin.ts';

/** Which LoadBalancer Services a provider serves. */
export interface ServiceClaim {
  readonly className: string;
  /** Whether it also serves those that name no class. */
  readonly classless: boolean;
}

export function claimsService(claim: ServiceClaim, { spec }: Pick<Service, 'spec'>): boolean {
  if (spec?.type !== 'LoadBalancer') return false;
  return spec.loadBalancerClass ? spec.loadBalancerClass === claim.className : claim.classless;
}
