/** Machines and what stands behind them, trimmed to what we read, in any version that is served. */
import * as z from 'zod';
import { keyOf } from '../../kube/resource.ts';
import { parseAddress, type Family } from '../../net/address.ts';
import { conditions, isPaused, read, reference, text, type RawObject } from './fields.ts';

export const proxyProtocolAnnotation =
  'capi.syself.com/proxy-protocol-for-controlplane-loadbalancer';
export const httpCheckAnnotation =
  'capi.syself.com/http-health-check-for-controlplane-loadbalancer';

const machineSpec = z.object({ clusterName: text, infrastructureRef: reference });
const machineStatus = z.object({
  conditions,
  v1beta2: z.object({ conditions }).optional().catch(undefined),
});

export interface Machine {
  name: string;
  /** The key of its Cluster. */
  cluster: string;
  infrastructure: { kind: string; key: string };
  controlPlane: boolean;
  deleting: boolean;
  paused: boolean;
  apiServerHealthy: boolean;
}

export function trimMachine(raw: RawObject): Machine {
  const { namespace, name, labels = {}, deletionTimestamp } = raw.metadata;
  const { clusterName = '', infrastructureRef: ref } = read(machineSpec, raw.spec);
  const status = read(machineStatus, raw.status);
  const health = [...status.conditions, ...(status.v1beta2?.conditions ?? [])].find(
    ({ type }) => type === 'APIServerPodHealthy',
  );
  return {
    name,
    cluster: keyOf({ namespace, name: clusterName }),
    infrastructure: { kind: ref?.kind ?? '', key: keyOf({ namespace, name: ref?.name ?? '' }) },
    controlPlane: 'cluster.x-k8s.io/control-plane' in labels,
    deleting: deletionTimestamp !== undefined,
    paused: isPaused(raw),
    apiServerHealthy: health?.status === 'True',
  };
}

/** An HCloudMachine or a HetznerBareMetalMachine. */
export interface InfrastructureMachine {
  name: string;
  deleting: boolean;
  paused: boolean;
  providerId: string | undefined;
  /** The key of its HetznerBareMetalHost. */
  host: string | undefined;
  acceptsProxyProtocol: boolean;
  answersHttpCheck: boolean;
}

const infrastructureSpec = z.object({ providerID: text });

export function trimInfrastructureMachine(raw: RawObject): InfrastructureMachine {
  const { namespace, name, annotations = {}, deletionTimestamp } = raw.metadata;
  // The namespace in the annotation is ignored, as CAPH ignores it.
  const host = annotations['infrastructure.cluster.x-k8s.io/HetznerBareMetalHost']
    ?.split('/')
    .pop();
  return {
    name,
    deleting: deletionTimestamp !== undefined,
    paused: isPaused(raw),
    providerId: read(infrastructureSpec, raw.spec).providerID,
    host: host ? keyOf({ namespace, name: host }) : undefined,
    acceptsProxyProtocol: annotations[proxyProtocolAnnotation] === 'true',
    answersHttpCheck: annotations[httpCheckAnnotation] === 'true',
  };
}

export interface Host {
  name: string;
  consumer: string | undefined;
  ipv4: string | undefined;
  ipv6: string | undefined;
}

const hostAddresses = z.object({ ipv4: text, ipv6: text });
const hostSpec = z.object({ consumerRef: reference, status: z.unknown().optional() });

export function trimHost(raw: RawObject): Host {
  const spec = read(hostSpec, raw.spec);
  // v1beta1 keeps them in spec.status. A server without IPv6 has the text "1" there.
  const addresses = read(hostAddresses, spec.status ?? raw.status);
  const address = (family: Family): string | undefined => {
    const parsed = parseAddress(addresses[family] ?? '');
    return parsed?.family === family ? parsed.text : undefined;
  };
  return {
    name: raw.metadata.name,
    consumer: spec.consumerRef?.name,
    ipv4: address('ipv4'),
    ipv6: address('ipv6'),
  };
}
