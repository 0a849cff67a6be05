import type { AdmissionHandler } from '../../../kube/admission.ts';
import type { Service } from '../../../kube/builtin.ts';
import type { ServiceClaim } from '../../../targets/service-class.ts';

export const serviceWebhookPath = '/mutate-v1-service';

/** Gives new classless Services our class, which keeps the cloud's own controller away from them. */
export const serviceWebhook =
  (claim: ServiceClaim): AdmissionHandler =>
  ({ operation, object, oldObject }) => {
    const { spec } = object as Service;
    const before = (oldObject as Service | null | undefined)?.spec;
    const isNew = operation === 'CREATE' || before?.type !== 'LoadBalancer';
    // `kubectl replace` sends no class, and the API server would refuse to drop it.
    const gets = isNew ? claim.classless : before.loadBalancerClass === claim.className;
    const patch =
      gets && spec?.type === 'LoadBalancer' && !spec.loadBalancerClass
        ? [{ op: 'add', path: '/spec/loadBalancerClass', value: claim.className } as const]
        : undefined;
    return Promise.resolve({ allowed: true, patch });
  };
