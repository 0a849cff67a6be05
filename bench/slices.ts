import type { EndpointSlice } from '../src/kube/builtin.ts';
import type { Draft, ObjectName } from '../src/kube/resource.ts';

export type SliceEndpoint = EndpointSlice['endpoints'][number];

/** The slice that kube-controller-manager would write for a Service. It has the same name. */
export function sliceOf(service: ObjectName, endpoints: SliceEndpoint[]): Draft<EndpointSlice> {
  return {
    metadata: { ...service, labels: { 'kubernetes.io/service-name': service.name } },
    addressType: 'IPv4',
    ports: [{ name: 'http', port: 8080, protocol: 'TCP' }],
    endpoints,
  };
}

export function endpointOf(
  pod: ObjectName & { address: string; node: string },
  ready: boolean,
): SliceEndpoint {
  return {
    addresses: [pod.address],
    nodeName: pod.node,
    targetRef: { kind: 'Pod', namespace: pod.namespace, name: pod.name },
    conditions: { ready, serving: ready, terminating: false },
  };
}
